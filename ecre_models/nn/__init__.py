"""What every network is built on: the encoder, its batches, and the hardware that runs it."""
