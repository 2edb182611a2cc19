# Emotion-cause pairs on ECPE, cut down to about half an hour on two CPU cores.
encoder:
  name: google-bert/bert-base-chinese
  layers: 4
training:
  epochs: 1.5
