# Ask for GPUs explicitly, because ecre sees none in a cluster whose workers have not started yet.
compute:
  device: gpu
  workers: 2
