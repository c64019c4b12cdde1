"""A set of checks, as a rubric or a sample writes it, and running it on a text."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field, create_model

from judge_service.graders.rule import vocabulary  # noqa: F401 (importing it fills CHECKS)
from judge_service.graders.rule.check import CHECKS, Finding, Subject
from judge_service.graders.rule.check import Outcome as Outcome
from judge_service.graders.rule.tool_calls import calls_of
from judge_service.patterns import TimeLimit
from judge_service.sample import Sample
from judge_service.spec import Part, TextFieldName

NO_TEXT = "there is no text to grade"


class _Graded(Part):
    grade: TextFieldName = Field("output", description="The text to check.")


if TYPE_CHECKING:
    _Keys = _Graded
else:
    _Keys = create_model(
        "_Keys", __base__=_Graded, **{key: check.as_field() for key, check in CHECKS.items()}
    )


class Checklist(_Keys):
    """Checks, and the options on how they read the text."""

    ignore_case: bool = Field(False, description="For the checks that look for a text or a pattern.")
    whole_words: bool = Field(False, description="A text that is looked for must not be part of a word.")
    allow_fence: bool = Field(False, description="JSON may stand in a Markdown code fence.")
    allow_quotes: bool = Field(False, description="`starts_with` and `ends_with` look past double quotes.")

    @cached_property
    def given(self) -> dict[str, Any]:
        """The value of each check that is set."""
        return {key: value for key in CHECKS if (value := getattr(self, key)) or value == {}}

    def run(self, keys: list[str], text: str, sample: Sample, time_limit: TimeLimit, loose: bool) -> Outcome:
        """Run some of the checks. With `loose`, it is enough that they all hold for one form of the text."""
        outcome = self._run(keys, text, sample, time_limit)
        if loose and not holds(outcome):
            for form, how in _looser_forms(text).items():
                if holds(other := self._run(keys, form, sample, time_limit)):
                    return [(key, Finding(True, f"{found.reason} ({how})")) for key, found in other]
        return outcome

    def _run(self, keys: list[str], text: str, sample: Sample, time_limit: TimeLimit) -> Outcome:
        options = self.ignore_case, self.whole_words, self.allow_fence, self.allow_quotes
        subject = Subject(text, sample, time_limit, *options)
        return [pair for key in keys for pair in self._findings(key, subject)]

    def _findings(self, key: str, subject: Subject) -> Iterator[tuple[str, Finding]]:
        # An empty reply would be short enough, hold no forbidden word and call no forbidden tool.
        if not subject.text.strip() and (CHECKS[key].reads_text or not calls_of(subject.sample)):
            yield "empty", Finding(False, NO_TEXT)
        else:
            yield from ((key, found) for found in CHECKS[key].evaluate(self.given[key], subject))


OPTIONS = [key for key in Checklist.model_fields if key not in CHECKS]


def holds(outcome: Outcome) -> bool:
    return all(found.holds for _, found in outcome)


def explain(outcome: Outcome) -> str:
    """What each failed check found, or else what every check found."""
    failed = [found for _, found in outcome if not found.holds]
    reasons = [found.reason for found in failed or (found for _, found in outcome)]
    return NO_TEXT if set(reasons) == {NO_TEXT} else "; ".join(reasons)


def _looser_forms(text: str) -> dict[str, str]:
    """The text without a greeting, a sign-off or Markdown's emphasis, and what each form leaves out."""
    lines = text.split("\n")
    forms = {text: ""}
    cuts = {"": lines, "first line": lines[1:], "last line": lines[:-1], "first and last lines": lines[1:-1]}
    for cut, kept in cuts.items():
        form = "\n".join(kept).strip()
        if cut:
            forms.setdefault(form, f"without its {cut}")
        forms.setdefault(form.replace("*", ""), f"without its {f'{cut} and its ' if cut else ''}asterisks")
    return {form: how for form, how in forms.items() if how and form.strip()}
