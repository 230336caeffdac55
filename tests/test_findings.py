import json

from hf_rnnsearch.training.settings.resolving import Settings
from scripts import findings
from tests.helpers import TINY_RUN, number_pairs, write_tsv


def test_every_model_of_every_study_has_valid_settings():
    for study in findings.STUDIES.values():
        needed = {"train_file": "a", "source_lang": "en", "target_lang": "fr", "output_dir": "b"}
        models = [Settings.of(needed | study.shared | own | {"words": None}).model for own in study.models.values()]
        assert len({model["hidden_size"] for model in models}) == 1 and study.fastest in study.models


def test_the_findings_have_equal_updates_and_resume(tmp_path, monkeypatch, capsys):
    for study in findings.STUDIES.values():
        monkeypatch.setattr(
            study, "shared", {k: v for k, v in TINY_RUN.items() if not k.endswith(("_lang", "_corpus"))}
        )
    long = [(" ".join(["one"] * 3), " ".join(["один"] * words)) for words in (30, 31, 50, 51)]
    sets = {
        "train": number_pairs(20) + long,
        "valid": number_pairs(3),
        "test": [*number_pairs(5), ("six " * 12, "шесть")],
    }
    files = [str(write_tsv(tmp_path / f"{name}.tsv", pairs)) for name, pairs in sets.items()]
    run = ["--europarl", *files, "--tatoeba", *files, "--minutes", "0.0005", "--output_dir", str(tmp_path / "out")]
    real = findings.train  # the timed model takes three steps, and any other that is given a time would take one

    def train(**settings):
        if settings["output_dir"].name == "RNNencdec-30":
            settings |= {"max_minutes": 1000 * settings["max_minutes"], "max_steps": 3}
        return real(**settings | {"eval_strategy": "no"})

    monkeypatch.setattr(findings, "train", train)
    assert findings.main(run) == 0
    report = capsys.readouterr().out
    results = json.loads((tmp_path / "out" / "europarl" / "results.json").read_text())
    assert [scores["run"]["pairs"] for scores in results.values()] == [21, 21, 23, 23]
    assert [scores["run"]["steps"] for scores in results.values()] == [3] * 4
    assert [scores["bleu_p_value"] is None for scores in results.values()] == [True, False, True, False]
    assert "| 11-20 " in report and "26.75" in report and "tok:zh" in report
    assert (tmp_path / "out" / "europarl" / "by-length.png").exists()

    monkeypatch.setattr("hf_rnnsearch.training.run.train_members", None)
    assert findings.main(run) == 0 and capsys.readouterr().out == report
    assert findings.main(["--multi30k", *files[:2]]) == 1 and "3 or 6 files" in capsys.readouterr().err
