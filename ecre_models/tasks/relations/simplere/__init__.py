"""The paper's architecture, which writes the pairs after the text, each with its own `[CLS]`."""
