format_version: 3
train_file:
- - taught-fuller.jsonl
- - parliament-last.jsonl
- - everyday.jsonl
- - phrases-fuller.jsonl
- - prose.jsonl
- - labels.jsonl
- - words.jsonl
validation_file:
- - valid-everyday.jsonl
- - valid-flores.jsonl
- - valid-labels.jsonl
- - valid-news.jsonl
corpus_weights:
- 57.0
- 13.0
- 15.0
- 6.0
- 3.0
- 3.0
- 3.0
max_eval_samples: 1000
max_source_length: 1024
max_target_length: 1024
protect: true
min_word_uses: 2
teach_terms: true
model_name_or_path: fuller
grow_vocabulary: true
new_subwords: 0
fit_to_corpus: true
max_minutes: 122.3
max_tokens: 3000
summed_loss: false
dropout_warmup_epochs: 6.0
sampled_softmax: 1000
int16: true
muon_block_size: 128
members: 1
tuned: true
fit_length_penalty: true
dropout: 0.0
guided_alignment: 0.1
source_lang: en
target_lang: fr
lr_scheduler_type: linear
max_grad_norm: 1.0
seed: 42
eval_strategy: steps
eval_steps: 0.5
per_device_eval_batch_size: 64
generation_num_beams: 1
save_steps: 0.2
save_total_limit: 2
logging_steps: 0.02
logging_nan_inf_filter: false
label_smoothing_factor: 0.1
weight_decay: 0.02
optim: muon
learning_rate: 0.007
adam_beta2: 0.98
warmup_steps: 0.02
adam_epsilon: 1.0e-08
load_best_model_at_end: false
gradient_accumulation_steps: 2
chosen_by_corpus:
- members
