# RNNsearch-50 of Bahdanau, Cho and Bengio (arXiv:1409.0473): section 4 and appendices A and B.
max_steps: 288000
fit_to_corpus: false

tokenization: word
source_vocab_size: 30000
vocab_size: 30000
max_source_length: 50
max_target_length: 50
case_marks: false
joiners: false
protect: false
teach_terms: false
fit_length_penalty: false

embedding_size: 620
encoder_hidden_size: 1000
hidden_size: 1000
attention_size: 1000
readout_size: 500
cell: paper_gru
readout: maxout
step_order: attend_first
tie_word_embeddings: false
initialization: paper

dropout: 0
label_smoothing_factor: 0
weight_decay: 0

per_device_train_batch_size: 80
sort_window: 20
summed_loss: true
max_grad_norm: 1
optim: adadelta
learning_rate: 1
lr_scheduler_type: constant
warmup_steps: 0

eval_steps: 5000
save_steps: 5000
logging_steps: 100
