import pytest
import torch
from datasets import Dataset
from peft import PromptTuningConfig, get_peft_model
from transformers import T5Config, T5ForConditionalGeneration, pipeline
from transformers.pipelines.pt_utils import KeyDataset

from hf_rnnsearch import Translator
from hf_rnnsearch.model.torch_engine import TorchEngine
from hf_rnnsearch.runtime.onnx_engine import OnnxEngine
from tests.helpers import model_for, number_pairs


def test_shapes_of_input_and_output(trained):
    translate = pipeline("translation", model=str(trained))
    assert translate("one two") == [{"translation_text": "два один"}]
    assert translate(["six", "two"]) == [{"translation_text": "шесть"}, {"translation_text": "два"}]
    assert translate([]) == []
    assert list(translate(text for text in ["six"])) == [[{"translation_text": "шесть"}]]
    assert pipeline("translation_en_to_ru", model=str(trained))("six", src_lang="en") == translate("six")
    with pytest.raises(ValueError, match="en to ru"):
        translate("six", tgt_lang="fr")


def test_a_task_for_other_languages_is_refused(trained, tokenizer):
    pipeline("translation", model=str(trained))
    with pytest.raises(ValueError, match="de to fr"):
        pipeline(
            "translation_en_to_ru", model=model_for(tokenizer, source_lang="de", target_lang="fr"), tokenizer=tokenizer
        )


def test_a_prompt_tuned_model_keeps_its_prompt(tokenizer):
    torch.manual_seed(0)
    sizes = {"token_dim": 6, "num_attention_heads": 1, "num_layers": 1, "num_transformer_submodules": 1}
    model = get_peft_model(
        model_for(tokenizer), PromptTuningConfig(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=9, **sizes)
    )
    batch = tokenizer("one", return_tensors="pt")
    tuned, base = (
        tokenizer.decode(m.generate(**batch, max_new_tokens=9)[0], skip_special_tokens=True)
        for m in (model, model.base_model)
    )
    assert (
        pipeline("translation", model=model, tokenizer=tokenizer)("one", max_new_tokens=9)[0]["translation_text"]
        == tuned
        != base
    )


@pytest.mark.parametrize("batch_size", [1, 3])
def test_blank_for_blank_and_bounded_output(tokenizer, batch_size):
    model = model_for(tokenizer)
    model.lm_head.bias.data[:4] = -100
    outputs = pipeline("translation", model=model, tokenizer=tokenizer)(["", "  ", "?", "one"], batch_size=batch_size)
    assert [len(output["translation_text"].split()) for output in outputs] == [0, 0, 1, 2 * 3 + 10]


@pytest.mark.parametrize("settings", [{}, {"num_beams": 3, "num_return_sequences": 3}, {"no_repeat_ngram_size": 1}])
def test_output_equals_generate(tokenizer, settings):
    model, texts = model_for(tokenizer), [source for source, _ in number_pairs(7)]
    model.generation_config.num_beams = 2
    outputs = pipeline("translation", model=model, tokenizer=tokenizer)(texts, batch_size=3, **settings)
    for text, output in zip(texts, outputs, strict=True):
        expected = tokenizer.batch_decode(
            model.generate(**tokenizer(text, return_tensors="pt"), **settings), skip_special_tokens=True
        )
        assert [one["translation_text"] for one in (output if isinstance(output, list) else [output])] == expected


def test_another_kind_of_model_is_refused(tokenizer):
    model = T5ForConditionalGeneration(T5Config(vocab_size=8, d_model=4, d_kv=2, d_ff=4, num_layers=1, num_heads=2))
    with pytest.raises(ValueError, match="only RNNsearch"):
        pipeline("translation", model=model, tokenizer=tokenizer)


def test_a_column_of_a_data_set_is_a_list(trained):
    column, translate = Dataset.from_dict({"en": ["one", "two"]})["en"], pipeline("translation", model=str(trained))
    assert translate(column) == [{"translation_text": "один"}, {"translation_text": "два"}]


def test_a_saved_model_takes_the_commands_engine_until_it_is_changed(trained, monkeypatch):
    translate, texts = pipeline("translation", model=str(trained)), [source for source, _ in number_pairs(50)]
    expected = [{"translation_text": text} for text in Translator.from_pretrained(trained).translate(texts)]
    with monkeypatch.context() as patch:
        patch.setattr(TorchEngine, "search", None)
        assert translate(texts) == expected == translate(texts, precision="int8")
        assert [best for (best,) in translate(KeyDataset(Dataset.from_dict({"en": texts}), "en"))] == expected
    six = translate.tokenizer.convert_tokens_to_ids("▁шесть")
    assert "шесть" not in translate("six", suppress_tokens=[six])[0]["translation_text"]
    translate.model.lm_head.bias.data[six] = 99
    monkeypatch.setattr(OnnxEngine, "search", None)
    assert translate("one", max_new_tokens=1) == [{"translation_text": "шесть"}]
