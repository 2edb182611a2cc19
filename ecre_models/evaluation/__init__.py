"""Scoring findings against labels, and choosing the thresholds that score best."""
