# Emotion-cause pairs on ECPE, cut down to about an hour on one CPU core. The paper's rates are
# for 20 epochs, so they are replaced too: under this file the recipes differ only in method.
encoder:
  name: google-bert/bert-base-chinese
  layers: 4
  attention_dropout: 0
training:
  epochs: 1.5
  batch_size: 4
  learning_rate: null
  head_learning_rate: 1.0e-3
