"""What a grader wants to know from a judge, and the prompt that asks it."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from judge_service.judge.criterion import Criterion, WorkedExample
from judge_service.judge.images import Image

FENCE_LENGTH = 6

# A server obeys a chat template's control tokens wherever they appear, even inside a sample.
_CONTROL_TOKEN_START = re.compile(
    r"<(?=[|｜]|\w{1,30}\|>|/?(?:s|bos|eos|(?:start|end)_of_(?:turn|image|utterance)"
    r"|image|fake_token_around_image|global-img|row_\d+_col_\d+|image_soft_token|__media__"
    r"|extra_id_\d+|SPECIAL_\d+)>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS|gMASK|IMG)\])"
)


class OwnWords(NamedTuple):
    """A prompt that is sent as it is, such as a rubric's own once it is filled in for a sample.

    Attributes:
        pattern: Its groups are the marks in the reply. Without one, the reply is a text that we want written.
        template: The prompt before it was filled in.
        shape: If that text is to be JSON, the model that it has to fit.
    """

    system: str
    user: str
    pattern: str = ""
    template: str = ""
    shape: type[BaseModel] | None = None


@dataclass(frozen=True)
class Question:
    """Everything that a judge is to be told, before it is put into words."""

    texts: tuple[str, ...]  # The texts under review: either one, or the two of a pair.
    context: Mapping[str, str]  # Everything else that the judge sees, by field name.
    criteria: Mapping[str, Criterion]
    kind: Literal["text", "transcript", "pair"] = "text"
    instructions: str | None = None
    language: str = "en"
    worked_examples: Sequence[WorkedExample] = ()
    show_counts: bool = False
    from_sample: Collection[str] = ()  # The names of the criteria that came from the sample.
    images: tuple[Image, ...] = field(default=(), repr=False)
    own_words: OwnWords | None = None

    @property
    def shown(self) -> tuple[str, ...]:
        return (*self.context.values(), *self.texts)

    def tags(self) -> tuple[str, str]:
        """Return the tag that encloses the context and the tag that encloses the texts.

        The context's tag is the same for all replies to one task.
        """
        shown = self.shown
        return f"data-{fence(self.context.values(), shown)}", f"text-{fence(shown, shown)}"


@dataclass(frozen=True)
class Prompt:
    """A question, written out as the text that is sent to a judge."""

    question: Question
    system: str
    user: str
    again: str = ""  # The text that a retry adds, in which `{fault}` stands for what was wrong.
    format_version: int = 1
    # The length of the prefix of `user` that is shared with the prompts for other replies to the same task.
    shared_length: int = 0
    # If the reply is a single token, this maps each allowed answer to its mark.
    answers: Mapping[str, float] | None = None

    @property
    def criteria(self) -> Mapping[str, Criterion]:
        return self.question.criteria

    @property
    def wants_json(self) -> bool:
        """Whether the reply is to follow `schema`."""
        own = self.question.own_words
        return own.shape is not None if own else not self.answers

    @property
    def images(self) -> tuple[Image, ...]:
        return self.question.images

    @property
    def whole_marks(self) -> bool:
        """A sample's own criteria are marked in whole points."""
        return bool(self.question.from_sample)

    def half_mark(self, criterion: Criterion) -> float | None:
        """Return the mark for "partly" if it is allowed despite not being a whole number, or else None."""
        is_plain_scale = self.format_version > 1 and criterion.max is not None and not criterion.anchors
        ends = criterion.min + criterion.top
        return ends / 2 if is_plain_scale and ends % 2 else None

    def schema(self) -> dict[str, Any]:
        """One property for each criterion, with the reason first so that the mark can follow from it."""
        if (own := self.question.own_words) and own.shape:
            return own.shape.model_json_schema()
        return _object(
            {
                name: _object({"reason": {"type": "string"}, "mark": self._mark_schema(criterion)})
                for name, criterion in self.criteria.items()
            }
        )

    def messages(self, problem: str | None = None) -> list[dict[str, Any]]:
        """The chat to send. `problem` says what was wrong with the last reply."""
        system, text = self.system, self.user
        if not self.question.own_words:
            system = defuse(system)
            text = defuse(f"{text}\n\n{self.again.format(fault=problem)}" if problem else text)
        parts = [{"type": "image_url", "image_url": {"url": image.data_uri}} for image in self.images]
        content = [*parts, {"type": "text", "text": text}] if parts else text
        return [*[{"role": "system", "content": system}] * bool(system), {"role": "user", "content": content}]

    def _mark_schema(self, criterion: Criterion) -> dict[str, Any]:
        if levels := criterion.level_names:
            return {"type": "string", "enum": levels}
        whole = criterion.has_whole_marks and not self.half_mark(criterion)
        ends = {"minimum": plain_mark(criterion.min), "maximum": plain_mark(criterion.top)}
        return {"type": "integer" if whole else "number", **ends}


def fence(sources: Iterable[str], shown: Iterable[str]) -> str:
    """Return a tag that appears in none of the texts in `shown`.

    The tag is a hash of `sources` instead of a random value, so that the prompt is repeatable and can be
    cached.
    """
    joined = "\0".join(shown)
    digest = hashlib.sha256("\0".join(sources).encode()).hexdigest()
    if digest[:FENCE_LENGTH] in joined:
        # Hash the shown texts instead, because no text can predict its own hash.
        digest = hashlib.sha256(joined.encode()).hexdigest()
    return next(digest[:length] for length in range(FENCE_LENGTH, 65) if digest[:length] not in joined)


def plain_mark(mark: float | str) -> float | str:
    return int(mark) if isinstance(mark, float) and mark.is_integer() else mark


def defuse(text: str) -> str:
    """Put a zero-width space into each control token, so that the model reads it as text."""
    return _CONTROL_TOKEN_START.sub("\\g<0>\u200b", text)


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
