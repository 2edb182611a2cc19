"""Finding where names and quotes appear in a document."""
