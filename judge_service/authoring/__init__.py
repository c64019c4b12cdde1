"""Trying a rubric: its examples, its prompts, and changes that should not raise its scores."""
