# Relations in English news with a small encoder, for `dwie` and `relations-en` on a CPU.
encoder:
  name: sentence-transformers/all-MiniLM-L6-v2
  dropout: 0
training:
  epochs: 4
  batch_size: 1
  frozen_layers: 0
  learning_rate: 2.0e-4
