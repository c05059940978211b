"""Task declarations, and the heads, losses and decoders of each task."""
