"""The rule grader: counting and matching, which need no judge."""

import json
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from judge_service.errors import GradingError
from judge_service.extract.counts import Counts, count
from judge_service.graders.text import caseless, graded_text
from judge_service.result import Evidence, MetricResult, Usage
from judge_service.rubric.graders import RuleSpec
from judge_service.rubric.pattern import compile_pattern
from judge_service.sample import Sample

PATTERN_SECONDS = 1.0

# Turkish pairs i with İ and ı with I, so the four are one letter here. No fold may change a text's length.

Span = tuple[int, int]


class Check(NamedTuple):
    name: str
    holds: bool
    finding: str
    span: Span | None = None


class RuleGrader:
    def __init__(self, spec: RuleSpec) -> None:
        self._spec = spec
        self._pattern = compile_pattern(spec.regex, spec.ignore_case) if spec.regex else None

    def grade(self, sample: Sample, usage: Usage) -> MetricResult:
        """The reason gives every check that failed, or else every check; the evidence is the first one's."""
        text = graded_text(sample, self._spec.grade)
        if not text.strip():  # it would be short enough, and hold no forbidden word
            return MetricResult(value=0, reason="there is no text to grade", evidence=Evidence(rule="empty"))
        checks = [*self._counts(text), *self._texts(text), *self._regex(text), *self._json(text)]
        failed = [check for check in checks if not check.holds]
        shown = failed[0] if failed else next((check for check in checks if check.span), checks[0])
        span = None
        if shown.span and self._spec.grade == "output":
            thinking = len(sample.output) - len(text)
            span = shown.span[0] + thinking, shown.span[1] + thinking
        return MetricResult(
            value=0 if failed else 1,
            reason="; ".join(check.finding for check in failed or checks),
            evidence=Evidence(rule=shown.name, span=span),
        )

    def _counts(self, text: str) -> Iterator[Check]:
        limits = {name: bounds for name in Counts._fields if (bounds := getattr(self._spec, name))}
        counts = count(text) if limits else None
        for name, bounds in limits.items():
            found = getattr(counts, name)
            finding = f"{found} {name.removesuffix('s') if found == 1 else name}"
            if found < bounds.min:
                yield Check(name, False, f"{finding}, and the least allowed is {bounds.min}")
            elif bounds.max is not None and found > bounds.max:
                yield Check(name, False, f"{finding}, and the most allowed is {bounds.max}")
            else:
                yield Check(name, True, finding)

    def _texts(self, text: str) -> Iterator[Check]:
        fold = caseless if self._spec.ignore_case else str
        text = fold(text)
        for name, sought in (("contains", self._spec.contains), ("excludes", self._spec.excludes)):
            for each in sought:
                # An accent can be part of its letter or follow it, and both look the same.
                forms = (each, *(unicodedata.normalize(form, each) for form in ("NFC", "NFD")))
                spans = ((at, at + len(form)) for form in forms if (at := text.find(fold(form))) >= 0)
                span = next(spans, None)
                finding = f'"{each[:80]}" {"occurs" if span else "does not occur"}'
                yield Check(name, bool(span) == (name == "contains"), finding, span)

    def _regex(self, text: str) -> Iterator[Check]:
        if self._pattern is None:
            return
        try:
            found = self._pattern.search(text, timeout=PATTERN_SECONDS, concurrent=True)
        except (TimeoutError, MemoryError) as error:
            lack = (
                f"took over {PATTERN_SECONDS:g} s" if isinstance(error, TimeoutError) else "ran out of memory"
            )
            cure = "rewrite it so that no repeat holds another, or can match the same text in two ways"
            raise GradingError("worker_failed", f"the pattern {lack}; {cure}") from None
        finding = "the pattern matches" if found else "the pattern does not match"
        yield Check("regex", bool(found), finding, found.span() if found else None)

    def _json(self, text: str) -> Iterator[Check]:
        if not self._spec.valid_json:
            return
        try:
            json.loads(text, parse_int=str, parse_constant=_refuse_constant)
        except RecursionError:
            raise GradingError("worker_failed", "the text is nested too deep to be checked as JSON") from None
        except ValueError as error:
            at = min(error.pos, len(text) - 1) if isinstance(error, json.JSONDecodeError) else None
            yield Check("valid_json", False, f"not JSON: {error}", None if at is None else (at, at + 1))
        else:
            yield Check("valid_json", True, "valid JSON")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")
