"""The paper's architecture, which encodes the document again with each query in front of it."""
