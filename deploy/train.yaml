# A cluster that scales from zero shows no GPU until one is asked for.
compute:
  device: gpu
  workers: 2
