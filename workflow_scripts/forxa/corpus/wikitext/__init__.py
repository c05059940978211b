"""Rendering of wikitext as the prose that a reader sees."""
