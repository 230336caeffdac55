"""What users of Transformers and PEFT expect of any model."""

import shutil

import pytest
import torch
from huggingface_hub import ModelCard
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_rnnsearch import InputError, Translator, train_tokenizer
from hf_rnnsearch.publishing.card import model_card
from tests.helpers import EVERY_OPTION, model_for, option_id, random_ids, random_model

TEXTS = ["a@b.fr", "a @ b", "@a b@", "b a.fr"]


@pytest.mark.parametrize("kind", ["bpe", "word", "char"])
def test_an_added_token_changes_no_spacing(kind, tmp_path):
    tokenizer = train_tokenizer(*[["a b.fr a.a.b"] * 9] * 2, kind)
    plain = tokenizer(" b a.fr ", text_target=" b a.fr ")
    assert tokenizer.add_tokens(["@"]) == 1
    tokenizer.save_pretrained(tmp_path)
    for each in (tokenizer, type(tokenizer).from_pretrained(tmp_path)):
        assert each(" b a.fr ", text_target=" b a.fr ") == plain
        batch = each(TEXTS, text_target=TEXTS)
        assert each.batch_decode(batch["labels"], skip_special_tokens=True) == TEXTS
        assert each.source.batch_decode(batch["input_ids"], skip_special_tokens=True) == TEXTS
        assert sorted(each.get_vocab().values()) == list(range(len(each)))


def test_stop_strings_end_each_output_at_its_own_place(trained):
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(trained), AutoTokenizer.from_pretrained(trained)
    batch = tokenizer(["one two three", "two six", "four five"], return_tensors="pt", padding=True)
    ids = model.generate(**batch, stop_strings=["ри дв", "шесть"], tokenizer=tokenizer, num_beams=1)
    assert tokenizer.batch_decode(ids, skip_special_tokens=True) == ["три два", "шесть", "пять четыре"]


@pytest.mark.parametrize("options", EVERY_OPTION, ids=option_id)
def test_a_default_lora_config_trains(options):
    model = get_peft_model(random_model(**options), LoraConfig(task_type="SEQ_2_SEQ_LM"))
    model(input_ids=random_ids([4]), labels=random_ids([3])).loss.backward()
    assert {bool(weight.grad.any()) for name, weight in model.named_parameters() if "lora_B" in name} == {True}


def test_an_adapter_opens_in_the_translator(trained, tmp_path):
    torch.manual_seed(0)
    config = LoraConfig(task_type="SEQ_2_SEQ_LM", init_lora_weights=False, lora_alpha=64)
    model = get_peft_model(AutoModelForSeq2SeqLM.from_pretrained(trained), config)
    model.save_pretrained(tmp_path)
    translators = (
        Translator(model, AutoTokenizer.from_pretrained(trained)),
        *map(Translator.from_pretrained, (tmp_path, trained)),
    )
    wanted, found, base = (next(translator.details(["one two"])).score for translator in translators)
    assert found == pytest.approx(wanted, abs=1e-3) != base
    (tmp_path / "adapter_model.safetensors").unlink()
    with pytest.raises(InputError, match=r"no adapter_model\.safetensors"):
        Translator.from_pretrained(tmp_path)


def test_empty_generation_settings_fall_back_on_the_config(trained, tmp_path):
    (shutil.copytree(trained, tmp_path / "model") / "generation_config.json").write_text("{}")
    assert Translator.from_pretrained(tmp_path / "model").translate(["one two"]) == ["два один"]


def test_weights_are_as_readable_as_the_config(trained):
    for folder in (trained, trained / "checkpoint-300"):
        assert (folder / "model.safetensors").stat().st_mode == (folder / "config.json").stat().st_mode


def test_a_card_has_iso_codes_and_indexed_scores(trained, tokenizer):
    card = ModelCard(model_card(model_for(tokenizer, source_lang="ca-valencia", target_lang="zh-yue-HK"), "name"))
    assert card.data.language == ["ca", "zh"]
    card = ModelCard.load(trained / "README.md")
    assert [score.metric_type for score in card.data.eval_results] == ["bleu", "chrf"]
    assert f"| {card.data.eval_results[1].metric_value:.2f} |" in card.text
