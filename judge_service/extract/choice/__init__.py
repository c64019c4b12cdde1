"""Find the option that a reply commits to."""

from judge_service.extract.choice.formats import read_format
from judge_service.extract.choice.options import Options, Reading
from judge_service.extract.choice.rules import extract_choice

__all__ = ["Options", "Reading", "extract_choice", "read_format"]
