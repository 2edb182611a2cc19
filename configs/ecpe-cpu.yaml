# Emotion-cause pairs on ECPE with four layers, in about half an hour of one CPU core. The paper's
# rates are for 20 epochs, so they are replaced too: under this file the recipes differ only in method.
encoder:
  name: google-bert/bert-base-chinese
  layers: 4
  attention_dropout: 0
training:
  epochs: 3
  batch_size: 4
  frozen_layers: 1
  learning_rate: null
  head_learning_rate: 5.0e-4
