"""Recognizing a transcript, and cutting it into turns."""
