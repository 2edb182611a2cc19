"""The paper's way to read: the pairs are written after the text, each with its own `[CLS]`."""
