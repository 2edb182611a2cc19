"""Comparing a request with the ledger, and finding the work that is left."""
