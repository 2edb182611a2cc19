"""Finding the rows that make a worker fail, and limiting the share that is rejected."""
