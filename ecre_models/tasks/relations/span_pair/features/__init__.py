"""The span-pair model's features: its windows, their arguments, and the passages of its pairs."""
