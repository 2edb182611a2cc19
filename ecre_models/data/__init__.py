"""Documents and their annotations."""
