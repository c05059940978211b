"""Metrics, significance tests, error analysis and train-test overlap."""
