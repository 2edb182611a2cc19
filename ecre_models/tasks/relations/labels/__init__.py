"""A document's gold relations, from its columns or from Label Studio."""
