"""A document's gold pairs, from its columns or from Label Studio."""
