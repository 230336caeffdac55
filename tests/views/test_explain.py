import html
import random
import re
from urllib.request import urlopen

import lxml.etree
import lxml.html
import numpy as np
import pytest
import torch
from PIL import Image

from hf_rnnsearch import InputError, Translator, bundled_model, explain, train_tokenizer
from hf_rnnsearch.text.tokens import TokenizedText, token_texts
from hf_rnnsearch.views import demo, fonts
from hf_rnnsearch.views.reference import _tokenized_like
from tests.helpers import END, EVERY_OPTION, START, history, model_for, option_id


def numbers(elements):
    return [float(element.text_content().replace("−", "-")) for element in elements]


def forced(model, tokenizer, text, labels):
    with torch.no_grad():
        inputs = torch.tensor([[START, *labels[:-1]]])
        return model(**tokenizer(text, return_tensors="pt"), decoder_input_ids=inputs, output_attentions=True)


@pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id)
def test_the_page_holds_the_numbers_of_the_models_forward_pass(tokenizer, options):
    model = model_for(tokenizer, **options)
    explanation = explain(Translator(model, tokenizer, num_beams=1, max_new_tokens=4), "one two six", "шесть два")
    page = lxml.html.fromstring(explanation.html())
    ids = model.generate(**tokenizer("one two six", return_tensors="pt"), num_beams=1, max_new_tokens=4)[0, 1:].tolist()
    output = forced(model, tokenizer, "one two six", ids)
    order = ["state", "attention", "context"] if "step_order" in options else ["attention", "context", "state"]
    order = [stage for stage in order if options.get(stage) != "none"]
    for step in range(len(ids)):
        chain = page.get_element_by_id(f"chain-{step + 1}")
        assert chain.xpath(".//@data-stage") == ["previous", *order, "readout"]
        likeliest = numbers(chain.xpath(".//li[@data-stage='readout']//tr/td[1]"))
        assert likeliest[:5] == pytest.approx(output.logits[0, step].softmax(0).topk(5).values.tolist(), abs=1e-3)
        if "attention" in order:
            *weights, total = numbers(chain.xpath(".//li[@data-stage='attention']//tr[position() > 1]/td[2]"))
            energies = numbers(chain.xpath(".//li[@data-stage='attention']//tr[position() > 1]/td[1]")[:-1])
            assert weights == pytest.approx(output.cross_attentions[0][0, 0, step].tolist(), abs=1e-3)
            assert total == 1 and torch.tensor(energies).softmax(0).tolist() == pytest.approx(weights, abs=0.01)
    loss = model(**tokenizer("one two six", text_target="шесть два", return_tensors="pt")).loss
    assert numbers([page.get_element_by_id("total-loss")]) == pytest.approx([3 * loss.item()], abs=0.006)


def test_each_candidates_attention_is_a_forced_pass_over_it(tokenizer):
    early_winners = 0
    for seed in range(12):
        model = model_for(tokenizer, seed=seed)
        search = {"num_beams": 5, "max_new_tokens": 8}
        source = tokenizer("one two six", return_tensors="pt")
        found = model.generate(
            **source, **search, num_return_sequences=3, output_attentions=True, output_scores=True,
            return_dict_in_generate=True,
        )  # fmt: skip
        candidates = explain(Translator(model, tokenizer, **search), "one two six")._candidates[:3]
        for row, slots, candidate in zip(found.sequences, found.beam_indices, candidates, strict=True):
            ids = candidate.target.ids
            assert ids == row[1 : len(ids) + 1].tolist()
            searched = torch.stack([found.cross_attentions[i][0][slots[i], 0, 0] for i in range(len(ids))])
            torch.testing.assert_close(candidate.weights, searched)
            torch.testing.assert_close(forced(model, tokenizer, "one two six", ids).cross_attentions[0][0, 0], searched)
        best, *others = (candidate.target.ids for candidate in candidates)
        early_winners += best[-1] == END and len(best) < max(map(len, others))
    assert early_winners


@pytest.mark.parametrize(
    ("target", "words"),
    [("три два один", "never leaves"), ("три пять один", "at step 2, with два for пять"), ("три два", "at step 3")],
)
def test_the_page_says_where_prediction_leaves_the_reference(trained, target, words):
    page = lxml.html.fromstring(explain(Translator.from_pretrained(trained), "one two three", target).html())
    assert words in " ".join(page.get_element_by_id("departure").text_content().split())


def test_the_ranking_shows_the_scores_that_order_the_alternatives(tokenizer):
    against_probability = 0
    for seed in range(4):
        model = model_for(tokenizer, seed=seed, scale=0.4)
        model.lm_head.bias.data[END] = 1.5  # so that outputs differ in length
        translator = Translator(model, tokenizer, num_beams=5, length_penalty=1.5, max_new_tokens=6)
        page = lxml.html.fromstring(explain(translator, "one two").html())
        assert "length penalty, which is 1.5" in " ".join(page.get_element_by_id("ranking").text_content().split())
        rows = [numbers(row[1:]) for row in page.xpath("//*[@id='ranking']//tbody/tr")]
        log_probabilities, tokens, scores = np.array(rows).T
        assert scores == pytest.approx(log_probabilities / tokens**1.5, abs=0.006)
        assert list(scores) == sorted(scores, reverse=True)
        against_probability += log_probabilities.argmax() != 0
    assert against_probability


def test_another_kind_of_apostrophe_or_space_is_no_other_translation():
    translator = Translator.from_pretrained(bundled_model())
    explanation = explain(translator, "Is it true that it's cold?")
    plain = [" ".join(text.replace("’", "'").split()) for text, _ in explanation.alternatives]
    assert len(set(plain)) == len(plain)
    assert "'" in plain[0]
    reference = plain[0].replace("'", "’").replace(" ?", "\u00a0?")
    assert "never leaves" in explain(translator, "Is it true that it's cold?", reference).html()


@pytest.fixture(scope="module")
def bundled():
    return Translator.from_pretrained(bundled_model())


def departure(explanation):
    """The step at which prediction leaves the reference, if it does."""
    found = re.search(
        r"at step (\d+)", lxml.html.fromstring(explanation.html()).get_element_by_id("departure").text_content()
    )
    return found and int(found[1])


@pytest.mark.parametrize("seed", range(8))
def test_a_sentence_never_departs_from_its_own_translation(bundled, seed):
    rng = random.Random(seed)
    words = rng.choice(["I am very happy", "Wait", "Okonkwo has 1,500 cats", "She said <b>no</b> to me"]).split()
    text = " ".join(word.upper() if rng.random() < 0.3 else word for word in words) + rng.choice(["", ".", "...", ":"])
    text = rng.choice(["{}", '"{}"', "- {} 👍", "“{}”"]).format(text)
    assert departure(explain(bundled, text, bundled.translate([text])[0])) is None


@pytest.mark.parametrize(
    "text", ["I am VERY happy today.", '"I am tired now."', "THE CAT IS BLACK...", "I saw 12 cats"]
)
def test_a_reference_departs_only_at_the_word_that_differs(bundled, text):
    explanation = explain(bundled, text)
    *_, last = re.finditer(r"\w+", explanation.translation)
    new = "ZUT" if last[0].isupper() else "zut"
    reference = explanation.translation[: last.start()] + new + explanation.translation[last.end() :]
    spans = explanation._best.target.spans
    last_word = [*re.finditer(r"\w+", explanation._best.target.text)][-1]
    first_token = next(token for token, (_, end) in enumerate(spans) if end > last_word.start())
    assert departure(explain(bundled, text, reference)) == 1 + first_token


@pytest.mark.parametrize("text", ["https://example.org", "12345", "👍", "Good night."])
def test_text_that_the_network_never_sees_gets_no_invented_translation(text, tmp_path):
    translator = Translator.from_pretrained(bundled_model(), memory={"Good night.": "Dors."})
    explanation, (expected,) = explain(translator, text), translator.translate([text])
    assert (explanation.translation, explanation.target_tokens, explanation.attention) == (expected, [], None)
    assert expected in (text, "Dors.")
    for typed in (text, f"{text}\n{text}"):
        _, notices, view = demo._answer(translator, typed, "", None)
        assert "The network was not used" in notices + view and "chain-1" not in view
    with pytest.raises(InputError, match="no heatmap"):
        explanation.save(tmp_path / "map.png")


def test_a_slot_is_labelled_with_its_text_and_special_tokens_are_explained(bundled, tmp_path):
    explanation = explain(bundled, "I gave 25 books to Okonkwo.")
    for tokens in (explanation.source_tokens, explanation.target_tokens):
        assert {"Okonkwo <word1>", "25 <number1>"} <= set(tokens)
    key = lxml.html.fromstring(explanation.html()).get_element_by_id("key").text_content()
    assert "<s> starts" in key and "</s> ends" in key and "is a slot" in key
    explanation.save(tmp_path / "map.svg")
    assert all(text in html.unescape((tmp_path / "map.svg").read_text()) for text in ("Okonkwo <word1>", "is a slot"))


def test_the_demos_notices_name_no_setting(trained):
    translator = Translator.from_pretrained(trained, max_new_tokens=2, max_source_length=4)
    shown = "".join(demo._answer(translator, "one two three four five six one", "", None)[1:])
    assert "cut off" in shown and "in parts" in shown and "max_" not in shown


def test_a_long_sentences_page_grows_in_step_with_its_length(tokenizer):
    model = model_for(tokenizer)
    model.lm_head.bias.data[END] = -99
    sizes = []
    for length in (50, 200):
        explanation = explain(
            Translator(model, tokenizer, num_beams=1, max_new_tokens=length), "one two " * (length // 2)
        )
        page = lxml.html.fromstring(explanation.html())
        sizes.append(len(page.xpath("//*")))
    assert sizes[1] < 4.2 * sizes[0]
    for row, weights in zip(page.xpath("//tr[starts-with(@id, 'row-')]"), explanation.attention, strict=True):
        columns = [float(cell.get("title", 0)) for cell in row[1:] for _ in range(int(cell.get("colspan", 1)))]
        assert len(columns) == len(weights)
        shown = np.flatnonzero(columns)
        assert np.take(columns, shown) == pytest.approx(weights[shown].numpy(), abs=1e-3)
        assert weights[shown].max() == weights.max()


def test_only_the_backward_state_depends_on_what_follows(trained):
    page = lxml.html.fromstring(explain(Translator.from_pretrained(trained), "one two three").html())
    first = " ".join(page.find_class("annotation")[0].text_content().split())
    assert "cannot know two three </s>" in first
    assert "forward state would change by 0%" in first and "backward state by 0%" not in first


def test_a_notebook_gets_the_page_in_a_frame_of_its_own(trained):
    explanation = explain(Translator.from_pretrained(trained), 'one "<script>')
    frame = lxml.html.fromstring(explanation._repr_html_())
    assert (frame.tag, frame.get("sandbox"), frame.get("srcdoc")) == ("iframe", "", explanation.html())
    assert html.escape("<script>") in explanation.html() and "<script" not in explanation.html()


def test_the_heatmap_shows_the_weights_with_the_source_across(trained, tmp_path):
    explanation = explain(Translator.from_pretrained(trained), "one two three four", "четыре три")
    explanation.save(tmp_path / "map.svg")
    (image,) = lxml.etree.parse(tmp_path / "map.svg").iter("{*}image")
    with urlopen(image.get("{http://www.w3.org/1999/xlink}href")) as data:  # a data: address
        pixels = np.asarray(Image.open(data).convert("L")) / 255
    np.testing.assert_allclose(pixels, explanation._reference.weights, atol=0.01)


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("word", [r"$\frac$", "$x$", "щука", "你好"])
def test_labels_are_drawn_as_written(word, tmp_path, monkeypatch):
    from matplotlib import mathtext

    monkeypatch.setattr(mathtext.MathTextParser, "parse", lambda *_, **__: pytest.fail("taken for mathematics"))
    tokenizer = train_tokenizer(["a"], ["a"], "word")
    tokenizer.source.add_tokens([word])
    explanation = explain(Translator(model_for(tokenizer), tokenizer, max_new_tokens=2, protect=False), word)
    assert word in explanation.source_tokens
    try:
        explanation.save(tmp_path / "map.png")
    except InputError:
        assert word == "你好"
        pytest.skip("no Chinese font is installed")
    assert Image.open(tmp_path / "map.png").info["dpi"][0] == pytest.approx(300, abs=1)


def test_a_missing_font_is_named_and_nothing_is_written(command, trained, tmp_path, monkeypatch):
    only_default = fonts._installed()[:1]
    monkeypatch.setattr(fonts, "_installed", lambda: only_default)
    status, _, err = command("explain", "one 你", "--no_protect", "--model", trained, "--output", tmp_path / "map.png")
    assert status == 1 and "你" in err and "fonts-noto-cjk" in err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["one", "--output", "page.pdf"], "End its name in"),
        (["one", "--output", "no/page.html"], "no folder"),
        ([" ", "--output", "page.html"], "text is blank"),
        (["one", "--target", "", "--output", "page.html"], "target is blank"),
        (["one " * 201, "--output", "page.html"], "201 tokens"),
    ],
)
def test_bad_requests_are_refused(command, trained, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, out, err = command("explain", "--model", trained, *arguments)
    assert (status, out) == (1, "") and message in err and not list(tmp_path.iterdir())


def test_training_leaves_a_heatmap_for_each_evaluation_and_its_curves(trained):
    assert len(history(trained, "eval_loss")) == 2
    assert {path.name for path in (trained / "attention").iterdir()} == {"step-150.png", "step-300.png"}
    assert Image.open(trained / "learning_curves.png").format == "PNG"


@pytest.mark.parametrize("attention", ["additive", "dot"])
def test_the_page_shows_the_models_own_score(attention, tokenizer):
    page = explain(Translator(model_for(tokenizer, attention=attention), tokenizer, max_new_tokens=2), "one").html()
    assert ("<sup>T</sup> W<sub>a</sub> h<sub>j</sub>" in page) == (attention == "dot")
    assert ("v<sub>a</sub>" in page) == (attention == "additive")
    assert "has been changed" not in page


def test_the_page_says_if_its_equations_are_not_the_models(tokenizer):
    (model := model_for(tokenizer)).decoder.activate = torch.sin
    assert "has been changed" in explain(Translator(model, tokenizer, max_new_tokens=2), "one").html()


@pytest.mark.parametrize(("target", "output"), [("l' eau", "l'eau"), ("l'eau", "l' eau"), ("eau (2)", "eau (eau)")])
def test_a_reference_keeps_its_own_spacing_after_a_sign(target, output):
    texts = [target, output] * 9 + ["Eau"]
    bare = train_tokenizer(texts, texts, case_marks=True, joiners=True).backend_tokenizer
    wanted, written = (TokenizedText.spell(ids := bare.encode(each).ids, token_texts(bare, ids)) for each in texts[:2])
    assert _tokenized_like(wanted, written).ids == wanted.ids
