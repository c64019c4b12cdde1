"""The pages: their templates and scripts, and the one sample card that they share."""

from pathlib import Path

# The files that the workbench and the review serve.
STATIC = Path(__file__).parent / "static"
