"""Cutting prose into clauses and sentences."""
