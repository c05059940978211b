"""Corpus preparation, from a dump or text files to token arrays."""
