# Emotion-cause pairs on ECPE with all twelve layers, for a CPU. Only the top four are trained,
# which takes a little over half the time. On a GPU, train with no config.
encoder:
  name: google-bert/bert-base-chinese
training:
  epochs: 3
  frozen_layers: 8
  learning_rate: 8.0e-5
  head_learning_rate: 5.0e-4
