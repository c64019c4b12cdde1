"""What can go wrong: bad input is raised to the caller, and one sample's failure becomes its result."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

ErrorKind = Literal[
    "bad_sample",  # a broken row, or a sample that lacks what the metric needs
    "generation_failed",  # the model under test never answered
    "bad_image",  # an image is named but cannot be loaded, or the judge cannot see images
    "no_judge",  # the rules could not decide, and no judge is set
    "bad_verdict",  # the judge's replies could not be read as marks
    "planted_verdict",  # the same, and the graded text holds a verdict of its own
    "cut_off",  # the judge ran out of tokens, with more room too
    "refused",  # the judge or its provider refused the content
    "too_long",  # the prompt does not fit the judge
    "judge_failed",  # every try met a passing fault
    "judge_unavailable",  # wrong key, unknown model, no quota, or nobody there
    "not_cached",  # offline, and the verdict is not in the cache
    "over_budget",  # the call would pass the budget
    "store_failed",  # the cache cannot be written
    "worker_failed",  # a math worker died, or a pattern ran out of time
    "internal",  # a fault in this program
]
# After one of these, the next sample would fail too.
STOPS_A_RUN: frozenset[ErrorKind] = frozenset({"judge_unavailable", "over_budget", "store_failed"})


class InputError(ValueError):
    """A bad rubric, file, sample or setting. The message names the place and the cure."""


class UnknownNameError(InputError):
    """No rubric or job has this name."""


class StoreError(Exception):
    """The cache or the database cannot be used. The message names it and the cure."""


class ServiceError(Exception):
    """The service refuses the client's key, or does not answer."""


class UnscoredError(Exception):
    """A trainer needs a number for a sample that has no score, and chose `on_error="raise"`."""


class GradingError(Exception):
    """One metric of one sample cannot be scored. The scorer turns it into an error result."""

    def __init__(self, kind: ErrorKind, reason: str) -> None:
        super().__init__(reason)
        self.kind: ErrorKind = kind


def missing_extra(what: str, extra: str) -> InputError:
    """The cure names a path: by the project's name, pip would fetch a stranger's package."""
    cure = f'in a clone of judge-service, run: pip install ".[{extra}]" (or uv sync --extra {extra})'
    return InputError(f'{what} needs the "{extra}" extra; {cure}')


def suggest(word: str, known: Iterable[str]) -> str:
    """The cure for an unknown word: the nearest known one, else all of them."""
    names = list(known)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f'did you mean "{nearest[0]}"?'
    return f"use one of: {', '.join(names)}"
