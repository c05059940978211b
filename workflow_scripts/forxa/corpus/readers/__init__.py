"""Readers that turn a corpus source into articles."""
