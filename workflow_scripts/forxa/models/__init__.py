"""Encoder architectures and the packed batches that they read."""
