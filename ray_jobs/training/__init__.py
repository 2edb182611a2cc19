"""`ecre train`: data-parallel fine-tuning with Ray Train."""
