format_version: 2
train_file:
- en-fr.derived.tsv
validation_file:
- en-fr.valid.tsv
test_file:
- en-fr.test.tsv
data_notes: Everyday sentences by Tatoeba's contributors, as packaged by manythings.org, under CC BY 2.0, and pairs that scripts/derive.py made from them.
max_source_length: 1024
max_target_length: 1024
protect: true
fit_length_penalty: true
model_name_or_path: sentences-with-slots
max_tokens: 2400
summed_loss: false
dropout_warmup_epochs: 0.0
tuned: true
source_lang: en
target_lang: fr
seed: 42
lr_scheduler_type: linear
max_grad_norm: 1.0
eval_strategy: steps
eval_steps: 0.1
save_steps: 0.1
logging_steps: 0.02
save_total_limit: 2
per_device_eval_batch_size: 64
generation_num_beams: 1
logging_nan_inf_filter: false
label_smoothing_factor: 0.1
weight_decay: 0.05
optim: muon
learning_rate: 0.012
adam_beta2: 0.98
warmup_steps: 0.05
num_train_epochs: 6.0
