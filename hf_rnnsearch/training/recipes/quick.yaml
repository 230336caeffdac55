# The default, for any language pair and corpus size. Every other recipe starts from this one.
max_minutes: 10
fit_to_corpus: true
grow_vocabulary: true

tokenization: bpe
source_vocab_size: 8000
vocab_size: 8000
case_marks: true
joiners: true
protect: true
teach_terms: true
fit_length_penalty: true

embedding_size: 128
encoder_hidden_size: 128
hidden_size: 256
attention_size: 128
step_order: update_first

dropout: 0.3
dropout_warmup_epochs: 6
label_smoothing_factor: 0.1
weight_decay: 0.05

max_tokens: 1200
optim: muon
learning_rate: 0.03
adam_beta2: 0.98
warmup_steps: 0.05
