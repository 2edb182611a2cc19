"""One reader for each public dataset."""
