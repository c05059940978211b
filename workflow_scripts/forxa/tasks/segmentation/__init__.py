"""Sentence boundaries, token boundaries and multiword tokens in running text, learnt from a treebank."""
