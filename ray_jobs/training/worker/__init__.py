"""What runs in each of Ray Train's workers."""
