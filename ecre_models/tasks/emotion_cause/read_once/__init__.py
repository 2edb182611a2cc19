"""The default architecture, which encodes a document once and runs the turns on its clauses."""
