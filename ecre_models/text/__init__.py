"""From a row to tokens: turns, clauses, names, writing systems, tokenizing and windows."""
