"""The errors. Bad input is raised to the caller, and one sample's failure becomes its result."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Literal

ErrorKind = Literal[
    "bad_sample",  # a broken row, or a sample that lacks what the metric needs
    "generation_failed",  # the model under test never answered
    "bad_image",  # an image is named but cannot be loaded, or the judge cannot see images
    "no_judge",  # the rules could not decide, and no judge is set
    "bad_verdict",  # the judge's replies could not be read as marks
    "planted_verdict",  # the same, and the graded text holds a verdict of its own
    "cut_off",  # the judge ran out of tokens, also with a higher limit
    "refused",  # the judge or its provider refused the content
    "too_long",  # the prompt does not fit the judge
    "judge_failed",  # every try met a transient error
    "judge_unavailable",  # wrong key, unknown model, no quota, or nobody there
    "not_cached",  # offline, and the verdict is not in the cache
    "over_budget",  # the call would pass the budget
    "store_failed",  # the cache cannot be written
    "worker_failed",  # a math worker died, or a pattern ran out of time
    "plugin_failed",  # a user's own grader raised, hung or gave no value from 0 to 1
    "internal",  # a bug in this program
]
# After one of these, the next sample would fail too.
STOPS_A_RUN: frozenset[ErrorKind] = frozenset({"judge_unavailable", "over_budget", "store_failed"})

# Gives the name by which one interface's users know an option, such as --timeout for JUDGE_TIMEOUT.
OptionNamer = Callable[[str], str]

_OPTION = re.compile(r"\{(JUDGE_[A-Z_]+|[a-z][a-z_]+)(?:=([^{}]+))?\}")


def plain_name(option: str) -> str:
    """An option as Python and HTTP callers know it: a setting's variable, or an argument's name."""
    return option if option.isupper() else f"`{option}`"


def word_hint(hint: str, name_option: OptionNamer = plain_name) -> str:
    """Name the options in a hint: `{JUDGE_TIMEOUT}` stands for a setting, `{dataset}` for an argument.

    `{dataset=FILE}` gives a value too, which follows a flag after a space and any other name after `=`.
    """

    def word(found: re.Match[str]) -> str:
        name, value = name_option(found[1]), found[2]
        if value is None:
            return name
        return f"{name} {value}" if name.startswith("-") else f"{name}={value}"

    return _OPTION.sub(word, hint)


class HintedError(Exception):
    """An error whose advice may name options, which each interface words in its own way.

    The hint is a template for `word_hint`, so text from users belongs in `problem`.
    """

    def __init__(self, problem: str, hint: str | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.hint = hint

    def describe(self, name_option: OptionNamer) -> str:
        """The problem, and then the hint with its options named by `name_option`."""
        return f"{self.problem}; {word_hint(self.hint, name_option)}" if self.hint else self.problem

    def __str__(self) -> str:
        return self.describe(plain_name)


class InputError(HintedError, ValueError):
    """A bad rubric, file, sample or setting. The message says where the problem is, and how to fix it."""


class UnknownNameError(InputError):
    """No rubric or job has this name."""


class ConflictError(InputError):
    """What the caller wants to change was changed by someone else meanwhile."""


class StoreError(Exception):
    """The cache or the database cannot be used. The message names it, and says what to do."""


class ServiceError(Exception):
    """The service refuses the client's key, or does not answer."""


class UnscoredError(Exception):
    """A trainer needs a number for a sample that has no score, and chose `on_error="raise"`."""


class GradingError(HintedError):
    """One metric of one sample cannot be scored. The scorer turns it into an error result."""

    def __init__(
        self, kind: ErrorKind, problem: str, hint: str | None = None, replies: Sequence[str] = ()
    ) -> None:
        super().__init__(problem, hint)
        self.replies = list(replies)  # what a judge wrote, where that could not be used
        self.kind: ErrorKind = kind


def missing_extra(what: str, extra: str) -> InputError:
    """The hint names a path: by the project's name, pip would fetch a stranger's package."""
    hint = f'in a clone of judge-service, run: pip install ".[{extra}]" (or uv sync --extra {extra})'
    return InputError(f'{what} needs the "{extra}" extra', hint)


def suggest(word: str, known: Iterable[str]) -> str:
    """The hint for an unknown word: the nearest known one, else all of them."""
    names = list(known)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f'did you mean "{nearest[0]}"?'
    return f"use one of: {', '.join(names)}"
