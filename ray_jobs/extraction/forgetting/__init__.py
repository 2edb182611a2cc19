"""Erasing forgotten documents, and keeping them out of later runs."""
