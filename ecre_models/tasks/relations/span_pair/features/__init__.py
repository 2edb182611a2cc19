"""The span-pair model's features: a tokenized dialogue, and the arguments in its windows."""
