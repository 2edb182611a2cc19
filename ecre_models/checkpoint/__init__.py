"""A stored model: its folder, its card, and the places that it can be loaded from."""
