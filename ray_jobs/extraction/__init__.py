"""`ecre extract`: apply models to a corpus with Ray Data."""
