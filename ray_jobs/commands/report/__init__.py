"""Self-contained pages: of an OUTPUT, and of an evaluation."""
