"""What the driver prepares before the first step."""
