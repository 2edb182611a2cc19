"""Training with no Ray: the initial weights, one optimizer step, and distillation."""
