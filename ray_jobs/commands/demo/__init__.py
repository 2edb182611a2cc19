"""`ecre demo`: the whole workflow, on a bundled sample."""
