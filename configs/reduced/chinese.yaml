# For `ecre experiment --config`: any Chinese row in up to half an hour on one CPU core.
# The papers' rates are for 20 epochs, so they are replaced too, and rows differ only in method.
encoder:
  name: google-bert/bert-base-chinese
  layers: 2
  attention_dropout: 0
training:
  epochs: 1
  batch_size: 4
  learning_rate: null
  head_learning_rate: 1.0e-3
