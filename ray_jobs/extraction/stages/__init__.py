"""The Ray Data pipeline, whose stages read, extract and write."""
