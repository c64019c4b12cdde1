"""Counts of a text's words, sentences and paragraphs."""
