# Relations on DialogRE English, cut down to about an hour on one CPU core.
encoder:
  name: sentence-transformers/all-MiniLM-L6-v2
training:
  epochs: 8
