"""Dependency tree encodings (one label per word) and decoders. Words are numbered from 1; head 0 is the root."""
