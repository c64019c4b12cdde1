"""What a check is given, what it finds, and the table that makes a function a key of `rule`."""

import inspect
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, Self, TypeVar, get_args, get_origin

from pydantic import Field

from judge_service.graders.fields import caseless
from judge_service.patterns import TimeLimit
from judge_service.reading.counts import is_inside_word
from judge_service.sample import Sample
from judge_service.spec import Conflicts, Part

Span = tuple[int, int]

_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")


class Finding(NamedTuple):
    """Whether a check holds, and what was found, in words and as a span of the text."""

    holds: bool
    reason: str
    span: Span | None = None


# Each finding, with the key of the check that made it.
Outcome = list[tuple[str, Finding]]


@dataclass
class Subject:
    """The text under review, its sample, and the rule's options on how to read it."""

    text: str
    sample: Sample
    time_limit: TimeLimit
    ignore_case: bool
    whole_words: bool
    allow_fence: bool
    allow_quotes: bool

    @cached_property
    def folded(self) -> str:
        """The text as it is compared, with its offsets unchanged."""
        return self.fold(self.text)

    def fold(self, text: str) -> str:
        return caseless(text) if self.ignore_case else text

    def spellings(self, sought: str) -> list[str]:
        """An accent can be part of its letter or follow it, and both look the same."""
        forms = (sought, *(unicodedata.normalize(form, sought) for form in ("NFC", "NFD")))
        return list(dict.fromkeys(map(self.fold, forms)))

    def find(self, sought: str) -> Iterator[Span]:
        """Each occurrence of a text. Those of one spelling do not overlap."""
        # Models write an apostrophe either way, and a forbidden word must not pass by its typography.
        forms = [sought, *(_APOSTROPHE.sub(mark, sought) for mark in "'’")]
        for spelling in dict.fromkeys(spelling for form in forms for spelling in self.spellings(form)):
            end = 0
            while (start := self.folded.find(spelling, end)) >= 0:
                end = start + len(spelling)
                if self.whole_words and (is_inside_word(self.text, start) or is_inside_word(self.text, end)):
                    end = start + 1
                else:
                    yield start, end


class Bounds(Part):
    """The counts that are allowed."""

    min: int = Field(0, ge=0, description="At least this many.")
    max: int | None = Field(None, ge=0, description="At most this many.")
    below: int | None = Field(None, ge=1, description="Fewer than this many.")
    exactly: int | None = Field(None, ge=0, description="Exactly this many.")

    @classmethod
    @cache
    def cross_checks(cls) -> list[Callable[[Self], Conflicts]]:
        return [Bounds._check_order]  # Its subclasses need it too.

    def _check_order(self) -> Conflicts:
        tops = [key for key in ("max", "below", "exactly") if getattr(self, key) is not None]
        if not tops and not self.min:
            yield (), "this allows any count; give a `max`, or a `min` above 0"
        elif len(tops) > 1 or (self.min and tops == ["exactly"]):
            yield (tops[-1],), f"`{tops[-1]}` cannot go with `{'min' if self.min else tops[0]}`; remove one"
        elif self.max is not None and self.min > self.max:
            yield ("min",), "`min` is above `max`; swap them"
        elif self.below is not None and self.min >= self.below:
            yield ("min",), "no count is at least `min` and under `below`; correct one"

    def compare(self, found: int, noun: str, suffix: str = "") -> Finding:
        """Whether `found` is allowed. The reason reads "3 NOUNs SUFFIX"."""
        least, most = self.min, self.max if self.below is None else self.below - 1
        if self.exactly is not None:
            least = most = self.exactly
        reason = f"{found} {noun}{'' if found == 1 else 's'}{suffix}"
        if found < least:
            return Finding(False, f"{reason}, and the least allowed is {least}")
        if most is not None and found > most:
            return Finding(False, f"{reason}, and the most allowed is {most}")
        return Finding(True, reason)


Evaluate = Callable[[Any, Subject], Iterator[Finding]]
Function = TypeVar("Function", bound=Evaluate)


class Check(NamedTuple):
    """One key of `rule`."""

    evaluate: Evaluate
    reads_text: bool
    runs_patterns: bool

    def as_field(self) -> tuple[Any, Any]:
        """The key's type and default, for pydantic. A key that is left out is false, empty or null."""
        kind = next(iter(inspect.signature(self.evaluate).parameters.values())).annotation
        description = inspect.getdoc(self.evaluate)
        if kind is bool:
            return kind, Field(False, description=description)
        if any(get_origin(argument) is list for argument in get_args(kind)):
            return kind, Field(default_factory=list, description=description)
        return kind | None, Field(None, description=description)


# In the order in which they run. It is part of a rubric's hash, so never reorder the existing ones.
CHECKS: dict[str, Check] = {}


def check(*, reads_text: bool = True, runs_patterns: bool = False) -> Callable[[Function], Function]:
    """Make a function a key of `rule`.

    The key has the function's name, the type of its first parameter, and its docstring as description.

    Args:
        reads_text: Whether it looks at the text, and so fails where there is none.
        runs_patterns: Whether it runs patterns that a user wrote, which can be slow.
    """

    def register(function: Function) -> Function:
        CHECKS[function.__name__] = Check(function, reads_text, runs_patterns)
        return function

    return register


def quoted(text: str) -> str:
    return f'"{text[:80]}"'
