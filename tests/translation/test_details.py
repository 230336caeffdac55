import pytest
import torch
from transformers import pipeline

from hf_rnnsearch import Translator
from tests.helpers import model_for


def log_probability(translator, source, target):
    batch = translator.tokenizer(source, text_target=target, return_tensors="pt")
    log_probs = translator.model(**batch).logits[0].log_softmax(-1)
    return log_probs.gather(1, batch["labels"].T).sum().item()


def test_translate_adds_scores_and_links(command, trained):
    status, out, _ = command("translate", "--model", trained, "--scores", "--links", text="one two three\n\n")
    (text, score, links, confidence), blank = (line.split("\t") for line in out.splitlines())
    assert (status, text, links) == (0, "три два один", "0-2 1-1 2-0")
    assert float(score) == pytest.approx(
        log_probability(Translator.from_pretrained(trained), "one two three", text), 0.01
    )
    assert blank == ["", "0.0000", "", "1.000"] and 0.5 < float(confidence) <= 1


def test_links_of_a_split_line_count_from_its_start(trained):
    translator = Translator.from_pretrained(trained, max_source_length=3)
    (whole,) = translator.details(["one two three  four five six"])
    first, second = translator.details(["one two three", "four five six"])
    assert whole.text == f"{first.text} {second.text}"
    assert whole.score == pytest.approx(first.score + second.score)
    assert whole.links == first.links + [(i + 3, j + len(first.text.split())) for i, j in second.links]


@pytest.mark.parametrize("batch_size", [1, 3])
def test_the_pipeline_returns_them_on_request(trained, batch_size):
    translate, texts = pipeline("translation", model=trained), ["one two three", "", "four five"]
    found = translate(texts, return_links=True, return_scores=True, batch_size=batch_size)
    wanted = Translator.from_pretrained(trained).details(texts)
    assert all(0.5 < each.pop("confidence") <= 1 for each in found)
    assert found == [{"translation_text": t, "score": pytest.approx(s, abs=1e-4), "links": k} for t, s, k in wanted]
    assert translate(texts[0])[0].keys() == {"translation_text"}


def test_links_need_attention(command, tokenizer, tmp_path):
    for part in (model_for(tokenizer, attention="none"), tokenizer):
        part.save_pretrained(tmp_path)
    status, out, err = command("translate", "--model", tmp_path, "--links", "one")
    assert (status, out) == (1, "") and "no attention" in err
    with torch.no_grad(), pytest.raises(ValueError, match="no attention"):
        pipeline("translation", model=str(tmp_path))("one", return_links=True)
