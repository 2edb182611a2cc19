"""Which files an input stands for."""
