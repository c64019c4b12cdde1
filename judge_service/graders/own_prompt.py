"""A rubric's own prompt, which is sent word for word in place of ours."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated

from pydantic import AfterValidator, Field

from judge_service.errors import suggest
from judge_service.graders.base import Need
from judge_service.graders.fields import field_text, missing_field, readable_value, reviewed_text, shown_texts
from judge_service.judge.prompts.prompt import OwnWords, defuse
from judge_service.patterns import compile_pattern
from judge_service.sample import Sample
from judge_service.spec import Conflicts, Part, Text

# Other double braces, as round an example of JSON, are ordinary text.
_PLACE = re.compile(r"\{\{ *([^\W\d][\w.-]*) *\}\}")
_FIELDS = ("input", "choices", "output", "target", "reasoning", "transcript", "id")
PAIR = ("first", "second")


def _has_a_group(pattern: str) -> str:
    if not compile_pattern(pattern).groups:
        raise ValueError(
            r"the pattern has no group; put round brackets round the mark, as in '\[\[(\d+)\]\]'"
        )
    return pattern


class OwnPrompt(Part):
    """Send exactly these words, and read the mark by a pattern."""

    system: Text | None = Field(None, description="The system message. Without it, none is sent.")
    user: Text = Field(description="The user's message. `{{FIELD}}` stands for a field of the sample.")
    mark: Annotated[Text, AfterValidator(_has_a_group)] = Field(
        description="A pattern whose group is the mark. Several criteria need a named group each."
    )

    @property
    def fields(self) -> list[str]:
        """The names that stand in double braces."""
        return list(dict.fromkeys(_PLACE.findall(f"{self.system or ''}\n{self.user}")))

    def needs(self) -> Iterator[Need]:
        return (Need(name) for name in self.fields if name not in (*PAIR, "transcript", "id"))

    def mistakes(self, criteria: Collection[str], of_pair: bool = False) -> Conflicts:
        """What is wrong with it, for a grader that has these criteria."""
        known = [*PAIR, "input", "choices", "target", "id"] if of_pair else _FIELDS
        for key, text in (("system", self.system or ""), ("user", self.user)):
            for name in dict.fromkeys(_PLACE.findall(text)):
                if name not in known and not name.startswith("metadata."):
                    hint = (
                        f'for a field of your own, write "metadata.{name[:80]}"; else {suggest(name, known)}'
                    )
                    yield ("prompt", key), f'unknown field "{name[:80]}"; {hint}'
        if of_pair and not set(PAIR) <= set(self.fields):
            yield ("prompt", "user"), "the judge would not see both replies; add {{first}} and {{second}}"
        elif not self.fields:
            yield (
                ("prompt", "user"),
                "the judge would see nothing of the sample; add a field, such as {{output}}",
            )
        unread = [name for name in criteria if name not in compile_pattern(self.mark).groupindex]
        if len(criteria) > 1 and unread:
            yield ("prompt", "mark"), f'no group reads "{unread[0]}"; add one, written (?P<{unread[0]}>...)'

    def texts(self, sample: Sample, thinking: bool) -> dict[str, str]:
        """The sample's text for each field, but for the two replies of a pair.

        Raises:
            GradingError: The sample lacks one.
        """
        return {name: _text_of(sample, name, thinking) for name in self.fields if name not in PAIR}

    def filled(self, texts: Mapping[str, str]) -> OwnWords:
        """The prompt is read only once, so that a field's name inside a sample's text stays text."""
        system, user = (
            _PLACE.sub(lambda place: defuse(texts[place[1]]), template)
            for template in (self.system or "", self.user)
        )
        return OwnWords(system, user, self.mark, template=f"{self.system}\n{self.user}")


def _text_of(sample: Sample, name: str, thinking: bool) -> str:
    if name in ("output", "transcript"):
        return reviewed_text(sample, name, thinking)
    if (value := sample.lookup(name)) is None:
        raise missing_field(name)
    if name.startswith("metadata."):
        return readable_value(value, name)
    return shown_texts(sample, [name], readable=True).get(name) or field_text(sample, name) or ""
