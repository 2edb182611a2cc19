"""What a run tells its user and Prometheus."""
