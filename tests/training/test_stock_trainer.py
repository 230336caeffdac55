"""A user's own script."""

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments

from tests.helpers import END, PAD, model_for, number_pairs


def stock_trainer(model, tokenizer, pairs, folder, **options):
    examples = [dict(tokenizer(source, text_target=target)) for source, target in pairs]
    arguments = Seq2SeqTrainingArguments(folder, use_cpu=True, save_strategy="no", disable_tqdm=True, **options)
    collator = DataCollatorForSeq2Seq(tokenizer, model=model)
    return Seq2SeqTrainer(model, arguments, collator, examples, examples, processing_class=tokenizer)


def test_it_trains_with_label_smoothing(tokenizer, tmp_path):
    options = {"label_smoothing_factor": 0.1, "max_steps": 40, "learning_rate": 0.03}
    trainer = stock_trainer(model_for(tokenizer, scale=0.3), tokenizer, number_pairs(16), tmp_path, **options)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.8 * before


def test_accumulated_batches_give_the_gradient_of_one(tokenizer, tmp_path):
    pairs, models = [("one", "два " * (n - 1)) for n in (2, 3, 20, 30)], [model_for(tokenizer) for _ in range(3)]
    for model, parts in zip(models, (1, 2), strict=False):
        options = {"per_device_train_batch_size": 4 // parts, "gradient_accumulation_steps": parts, "max_steps": 1}
        stock_trainer(
            model, tokenizer, pairs, tmp_path, optim="sgd", learning_rate=1, max_grad_norm=0, **options
        ).train()
    torch.testing.assert_close(models[0].state_dict(), models[1].state_dict())
    assert not torch.equal(models[0].lm_head.bias, models[2].lm_head.bias)


@pytest.mark.parametrize("beams", [None, 2])
def test_evaluation_does_not_cut_outputs_at_twenty_tokens(tokenizer, tmp_path, beams):
    model = model_for(tokenizer)
    model.lm_head.bias.data[[PAD, END]] = -100
    options = {"predict_with_generate": True, "per_device_eval_batch_size": 1, "generation_num_beams": beams}
    trainer = stock_trainer(model, tokenizer, [("one " * 14, "один")] * 3, tmp_path, **options)
    assert trainer.predict(trainer.eval_dataset).predictions[:, 55].min() > PAD
    trainer.save_model()
    ids = tokenizer("one " * 14, return_tensors="pt").input_ids
    assert AutoModelForSeq2SeqLM.from_pretrained(tmp_path).generate(ids).shape[1] == 56
