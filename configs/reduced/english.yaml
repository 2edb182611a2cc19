# For `ecre experiment --config`: any English row in a few minutes on one CPU core.
# The papers' rates are for 20 epochs, so they are replaced too, and rows differ only in method.
encoder:
  name: google/bert_uncased_L-2_H-128_A-2
  tokenizer: null
  attention_dropout: 0
training:
  epochs: 4
  learning_rate: null
  head_learning_rate: 1.0e-3
