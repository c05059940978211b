"""Filters that remove text from a corpus."""
