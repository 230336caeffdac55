import itertools

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM

from hf_rnnsearch import InputError, Translator, average_models, explain, score_pairs, train_tokenizer
from hf_rnnsearch.engines.ensemble import Ensemble
from hf_rnnsearch.engines.forcing import attention
from tests.helpers import END, START, model_for, number_pairs, random_ids, random_model, through_end, write_tsv

MEMBERS = [
    {},
    {"cell": "lstm", "hidden_size": 3, "step_order": "update_first"},
    {"attention": "none", "bidirectional": False},
]


def probabilities(models, ids, target):
    """Each token's mean probability, one sentence and one model at a time."""
    inputs = torch.tensor([[START, *target[:-1]]])
    mean = sum(model(torch.tensor([ids]), decoder_input_ids=inputs).logits[0].softmax(-1) for model in models)
    return mean[range(len(target)), target] / len(models)


def save(folder, tokenizer, **options):
    model_for(tokenizer, **options).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("seed", range(2))
def test_an_ensembles_search_finds_the_optimum_of_the_mean_probability(seed):
    models = [random_model(seed + n, vocab_size=4, **options) for n, options in enumerate(MEMBERS)]
    ids = random_ids([6, 3], seed=seed)
    options = {"num_beams": 16, "max_new_tokens": 3, "length_penalty": 0.0, "output_scores": True}
    found = Ensemble(models).eval().generate(ids, return_dict_in_generate=True, **options)
    rows = itertools.product(range(4), repeat=3)
    outputs = list(map(list, {tuple(through_end(torch.tensor([START, *row]))) for row in rows}))
    for row, sequence, score in zip(ids, found.sequences, found.sequences_scores, strict=True):
        best = max(
            (probabilities(models, row[row > 0].tolist(), output).log().sum().item(), output) for output in outputs
        )
        assert (score.item(), through_end(sequence)) == (pytest.approx(best[0], abs=1e-5), best[1])


def test_an_ensembles_attention_is_the_mean_of_those_that_have_one():
    models = [random_model(n, **options) for n, options in enumerate(MEMBERS[::-1])]
    ids, labels = random_ids([5, 2]), random_ids([3, 4])
    expected = sum(model(ids, labels=labels, output_attentions=True).cross_attentions[0] for model in models[1:]) / 2
    ensemble, inputs = Ensemble(models), models[0].prepare_decoder_input_ids_from_labels(labels)
    torch.testing.assert_close(ensemble(ids, None, inputs, output_attentions=True).cross_attentions[0], expected)
    torch.testing.assert_close(attention(ensemble, ids, labels), expected[:, 0])


@pytest.mark.parametrize("beams", [1, 3])
def test_a_model_twice_is_that_model(trained, command, beams):
    run = "translate", "one two six", "", "four five", "--scores", "--links", "--num_beams", beams, "--model", trained
    status, out, _ = command(*run, "--engine", "torch")
    assert (status, out.split("\t")[0]) == (0, "шесть два один")
    assert command(*run, "--model", trained)[:2] == (0, out)


@pytest.mark.parametrize("members", [1, 3])
def test_scores_are_the_log_probabilities_of_each_pair_alone(tokenizer, tmp_path, members):
    folders = [save(tmp_path / str(n), tokenizer, seed=n, **MEMBERS[n]) for n in range(members)]
    models, pairs = [Translator.from_pretrained(folder).model for folder in folders], [*number_pairs(70), ("one", "")]
    encoded = [tokenizer(source, text_target=target) for source, target in pairs]
    logs = [probabilities(models, one["input_ids"], one["labels"]).log() for one in encoded]
    assert encoded[-1]["labels"] == [END]
    translator = Translator.from_pretrained(folders, batch_size=2)
    assert list(score_pairs(translator, pairs)) == pytest.approx([log.sum().item() for log in logs], abs=1e-4)
    assert list(score_pairs(translator, pairs, per_token=True)) == pytest.approx(
        [log.mean().item() for log in logs], abs=1e-4
    )


def test_score_prints_a_line_for_each_row(trained, tmp_path, command):
    pairs = [
        ("one two", "два один"),
        ("three", " "),
        ("one two", "один шесть"),
        ("one", "нуль"),
        ("one " * 10_001, "два"),
    ]
    status, out, notices = command("score", "--model", trained, "--input", write_tsv(tmp_path / "a.tsv", pairs))
    right, dropped, wrong, _, long = map(float, out.splitlines())
    assert status == 0 and 0 > right > -1 > wrong > dropped == long == -torch.inf and "Line 5 has" in notices
    assert "no target: 1 (line 2)" in notices and "Line 4 is the first" in notices


@pytest.mark.parametrize("side", ["source", "target"])
def test_vocabularies_of_one_size_but_other_words_are_refused(tokenizer, tmp_path, command, side):
    pairs = [(s.replace("six", "ten"), t) if side == "source" else (s, t.upper()) for s, t in number_pairs(50)]
    first, other = (
        save(tmp_path / "a", tokenizer),
        save(tmp_path / "b", train_tokenizer(*zip(*pairs, strict=True), "word")),
    )
    for run in (["translate", "one"], ["average", "--output_dir", tmp_path / "c"]):
        status, _, error = command(*run, "--model", first, "--model", other)
        assert status == 1 and f"different {side} vocabularies" in error


def test_what_cannot_use_an_ensemble_says_so(trained, tmp_path, command):
    for run in (["explain", "one", "--output", tmp_path / "a.html"], ["demo"], ["push"], ["align", "--input", "a"]):
        assert "only one --model" in command(*run, "--model", trained, "--model", trained)[2]
    with pytest.raises(InputError, match="ensemble"):
        explain(Translator.from_pretrained([trained, trained]), "one")


@pytest.mark.parametrize("tied", [False, True])
def test_the_average_is_the_mean_of_each_weight(tokenizer, tmp_path, caplog, tied):
    folders = [save(tmp_path / str(seed), tokenizer, seed=seed, tie_word_embeddings=tied) for seed in range(3)]
    average_models(folders, tmp_path / "mean")
    weights = [load_file(folder / "model.safetensors") for folder in folders]
    expected = {name: sum(each[name] for each in weights) / 3 for name in weights[0]}
    torch.testing.assert_close(load_file(tmp_path / "mean" / "model.safetensors"), expected)
    assert "another run" in caplog.text


def test_averaging_checkpoints(trained, tokenizer, tmp_path, command):
    checkpoints, mean = sorted(trained.glob("checkpoint-*")), tmp_path / "mean"
    status, _, notices = command("average", *checkpoints, "--output_dir", mean)
    assert status == 0 and "another run" not in notices and checkpoints[0].name in (mean / "README.md").read_text()
    assert Translator.from_pretrained(mean).translate(["one two"]) == ["два один"]
    assert "not an empty folder" in command("average", *checkpoints, "--output_dir", mean)[2]
    assert "at least two" in command("average", trained, "--output_dir", tmp_path / "one")[2]
    unlike = save(tmp_path / "a", tokenizer), save(tmp_path / "b", tokenizer, step_order="update_first")
    assert "step_order is attend_first" in command("average", *unlike, "--output_dir", tmp_path / "c")[2]
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize("layer", ["decoder.embedding", "lm_head"])
def test_an_adapter_on_one_of_two_tied_layers_is_merged_into_that_one_alone(layer, trained, tmp_path):
    torch.manual_seed(0)
    config = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=[layer], init_lora_weights=False)
    adapted = get_peft_model(AutoModelForSeq2SeqLM.from_pretrained(trained), config).eval()
    adapted.save_pretrained(tmp_path, save_embedding_layers=False)
    batch = {"input_ids": torch.tensor([[5, 6, 2]]), "labels": torch.tensor([[7, 5, 2]])}
    torch.testing.assert_close(
        Translator.from_pretrained(tmp_path).model(**batch).logits, adapted(**batch).logits, atol=1e-4, rtol=1e-4
    )
