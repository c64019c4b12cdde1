"""Scores what language models wrote, by rubric files, with evidence for every score."""

from importlib import import_module
from typing import TYPE_CHECKING

from judge_service.version import VERSION

if TYPE_CHECKING:
    from judge_service.client import Client
    from judge_service.errors import InputError, ServiceError
    from judge_service.graders.plugin_registry import grader
    from judge_service.reading.reply import reply_text
    from judge_service.report import Report, summarize
    from judge_service.result import Result
    from judge_service.rubric import Rubric
    from judge_service.sample import Sample
    from judge_service.scorer import Scorer

__all__ = [
    "Client",
    "InputError",
    "Report",
    "Result",
    "Rubric",
    "Sample",
    "Scorer",
    "ServiceError",
    "grader",
    "reply_text",
    "summarize",
]
__version__ = VERSION

# Imported on first use, so that `--help` and the math workers start quickly.
_MODULES = {
    "Client": "client",
    "InputError": "errors",
    "Report": "report",
    "Result": "result",
    "Rubric": "rubric",
    "Sample": "sample",
    "Scorer": "scorer",
    "ServiceError": "errors",
    "grader": "graders.plugin_registry",
    "reply_text": "reading.reply",
    "summarize": "report",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
