"""The hardware that a job asks for, and the workers that it gets."""
