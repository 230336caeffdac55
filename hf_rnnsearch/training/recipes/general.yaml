# For hours on a million pairs. The bundled model has this network.
max_minutes: 600

source_vocab_size: 12000
vocab_size: 12000

embedding_size: 256
encoder_hidden_size: 256
hidden_size: 384
attention_size: 192

dropout: 0.1
guided_alignment: 0.1
sampled_softmax: 1000
int16: true
weight_decay: 0.03

max_tokens: 3000
learning_rate: 0.02
muon_block_size: 128
warmup_steps: 0.02
