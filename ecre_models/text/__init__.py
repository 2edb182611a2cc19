"""From a row to tokens: turns, clauses, writing systems, tokenizing and windows."""
