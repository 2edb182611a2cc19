# Relations on DialogRE English, cut down to about half an hour on two CPU cores.
encoder:
  name: sentence-transformers/all-MiniLM-L6-v2
training:
  epochs: 8
