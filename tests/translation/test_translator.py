import itertools
import json
import shutil

import pytest
import torch

from hf_rnnsearch import InputError, Translator, train_tokenizer
from hf_rnnsearch.text import Candidate
from tests.helpers import END, UNKNOWN, model_for, number_pairs

TEXT = "One is here. Two, too! Is three? Mr. Smith left. Five came. Six stayed."


def echo(**options):
    """A translator whose search returns its input, which shows exactly what the model is given."""
    tokenizer = train_tokenizer([TEXT], [TEXT], "char")
    translator = Translator(model_for(tokenizer), tokenizer, **options)
    translator.given = []

    def search(sources, _):
        translator.given += tokenizer.batch_decode(sources, skip_special_tokens=True) if sources else []
        return [[Candidate(ids)] for ids in sources]

    translator.backend.search = search
    return translator


def test_lines_keep_their_order_whatever_the_batch(trained):
    sources, targets = map(list, zip(*number_pairs(70, seed=5), strict=True))
    outputs = [Translator.from_pretrained(trained, batch_size=size).translate(sources) for size in (1, 2, 32)]
    assert outputs[0] == outputs[1] == outputs[2]
    assert sum(map(str.__eq__, outputs[0], targets)) > 60


def test_six_sentences_on_a_line_are_all_translated():
    translator = echo()
    assert translator.translate([TEXT, " ", "Six"]) == [TEXT, "", "Six"]
    assert len(translator.given) == 7 and "Mr. Smith left." in translator.given
    whole = echo(split=False)
    assert whole.translate([TEXT]) == whole.given == [TEXT]


def test_a_long_sentence_is_split_with_a_notice(caplog):
    translator, long = echo(max_source_length=100), " ".join(["here is one"] * 125)
    assert translator.translate(["One", long, "Two"]) == ["One", long, "Two"]
    assert max(map(len, translator.given)) <= 100
    (message,) = caplog.messages
    assert "in parts: 1 (line 2). Line 2: a sentence of 1,499 tokens" in message


def test_an_output_that_is_cut_gets_a_notice(tokenizer, caplog):
    model = model_for(tokenizer)
    model.lm_head.bias.data[:4] = -100
    assert [len(line.split()) for line in Translator(model, tokenizer).translate(["", "one"])] == [0, 16]
    assert "cut at the length limit: 1 (line 2)" in caplog.text
    caplog.clear()
    Translator(model, tokenizer, num_beams=1, batch_size=1).translate(["one"] * 40)  # more than is read at once
    (message,) = (message for message in caplog.messages if "cut" in message)
    assert "40 (lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 30 more)" in message


def test_hard_limits():
    with pytest.raises(InputError, match="Line 2 has a sentence of 10,001 tokens"):
        echo().translate(["One", "e" * 10_001])
    with pytest.raises(InputError, match="Line 1 has more than 1,000,000 characters"):
        echo().translate(["e" * 1_000_001])
    with pytest.raises(InputError, match="num_beams must be from 1 to 256"):
        echo(num_beams=257)


@pytest.mark.parametrize(("read_ahead", "read"), [(True, 64), (False, 1)])
@pytest.mark.parametrize("line", ["One", ""])
def test_an_endless_stream_is_read_a_little_at_a_time(read_ahead, read, line):
    count = itertools.count()
    assert next(echo(batch_size=2).stream((line for _ in count), read_ahead=read_ahead)) == line
    assert next(count) == read


def writing(model, tokenizer, output, text):
    """The translation of `text` if the search finds `output`."""
    translator = Translator(model, tokenizer, protect=False)
    score = translator.backend.score
    translator.backend.search = lambda sources, _: [[Candidate(output, weights=score([(*sources, output)])[0].weights)]]
    return translator.translate([text])[0]


def test_an_unknown_word_is_copied_as_spelled(tokenizer):
    model, two = model_for(tokenizer), tokenizer.convert_tokens_to_ids("▁два")
    # The end token draws the most attention, and the name the next most.
    model.decoder.attention.energy.register_forward_hook(lambda *_: torch.tensor([[[0.0], [2], [1], [9]]]))
    assert writing(model, tokenizer, [two, UNKNOWN, END], "one  xnam\u0301ara two") == "два xnam\u0301ara"
    assert writing(model_for(tokenizer, attention="none"), tokenizer, [two, UNKNOWN, END], "x") == "два <unk>"


@pytest.mark.parametrize(
    ("before", "expected"), [("d'", "d'Zoë"), ("a (", "a (Zoë"), ("我是", "我是Zoë"), ("a ,", "a , Zoë")]
)
def test_a_copied_word_is_spaced_as_the_text_before_it_asks(before, expected):
    tokenizer = train_tokenizer(["a"], [before], "word")
    output = [*tokenizer(text_target=before).input_ids[:-1], UNKNOWN]
    assert writing(model_for(tokenizer), tokenizer, output, "Zoë") == expected


def test_lines_before_a_refused_one_are_still_answered():
    answered = []
    with pytest.raises(InputError, match="Line 3"):
        for line in echo().stream(["One", "Two", "e" * 10_001]):
            answered.append(line)
    assert answered == ["One", "Two"]


def test_a_half_precision_n_best_model(trained, tmp_path):
    loaded = Translator.from_pretrained(trained)
    loaded.model.generation_config.num_return_sequences = 3
    loaded.model.half().save_pretrained(tmp_path)
    loaded.tokenizer.save_pretrained(tmp_path)
    translator = Translator.from_pretrained(tmp_path, num_beams=1)
    assert translator.precision == "fp32" and translator.translate(["six"]) == ["шесть"]


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def change(**entries):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | entries))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", halve, "model.safetensors"),
        ("model.safetensors", lambda path: path.rename(path.with_name("pytorch_model.bin")), "no model.safetensors"),
        ("config.json", halve, "config.json"),
        ("config.json", change(model_type="t5"), "'t5'"),
        ("config.json", change(hidden_size=33), "mismatched"),
        ("config.json", change(cell="paper_gru"), "missing"),
        ("generation_config.json", halve, "generation_config.json"),
        ("tokenizer.json", halve, "tokenizer"),
        ("source_tokenizer.json", halve, "tokenizer"),
        ("source_tokenizer.json", lambda path: path.unlink(), "no source_tokenizer.json"),
    ],
)
def test_a_damaged_folder_is_explained(trained, tmp_path, name, damage, message):
    damage(shutil.copytree(trained, tmp_path / "model") / name)
    with pytest.raises(InputError, match=message):
        Translator.from_pretrained(tmp_path / "model")
