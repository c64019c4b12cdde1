"""A model's own reply: its output, less the parts that are not addressed to the user or not its words."""

import re
from collections.abc import Collection
from typing import NamedTuple

from judge_service.conversation import Message
from judge_service.reading.commitment import breaks_off_in_thought
from judge_service.reading.marks import (
    Aside,
    Kind,
    blanked,
    find_asides,
    first_thinking_tag,
    last_thinking_tag,
)
from judge_service.reading.words import any_word
from judge_service.sample import Sample

Span = tuple[int, int]

# No grader reads these.
NOT_THE_REPLY = frozenset({Kind.THINKING, Kind.TOOL_RESULT, Kind.END})
# A judge does not read comments either, since the user would not see them.
NOT_SHOWN = NOT_THE_REPLY | {Kind.COMMENT}
# Text in these earns nothing from a rule, though it can still break one.
EARNS_NOTHING = NOT_SHOWN | {Kind.LATER_THINKING, Kind.UNCALLED_RESULT, Kind.AFTER_END}

UNTAGGED_HINT = (
    "if the chat template opens the thinking, these are unfinished thinking, so set begins_in_thinking "
    "(--begins-in-thinking, JUDGE_BEGINS_IN_THINKING) and score again"
)

_FINISHED = ("stop", "end_turn", "stop_sequence", "eos", "eos_token")
_THINKING = (Kind.THINKING, Kind.LATER_THINKING)
_COMMENTS = (Kind.COMMENT, Kind.QUOTED_COMMENT)
_THINKING_OPENER = re.compile(rf"\s*{any_word('thinking_openers')}")
_ASKS_FOR_MARKUP = re.compile(r"<!--|\b(?:HTML|XML) comment", re.IGNORECASE)


class Excerpt(NamedTuple):
    """Some pieces of an output, joined. `pieces` are their spans in the output."""

    text: str
    pieces: list[Span]

    def span_in_output(self, span: Span) -> Span:
        start = self._offset(span[0])
        return start, self._offset(span[1] - 1) + 1 if span[1] > span[0] else start

    def _offset(self, offset: int) -> int:
        for start, end in self.pieces:
            if offset < end - start:
                return start + offset
            offset -= end - start
        return self.pieces[-1][1] if self.pieces else 0


class Passage(NamedTuple):
    """A part of an output in which nothing has moved: `text[i]` stands where `output[offset + i]` does."""

    text: str
    offset: int


class Reply(NamedTuple):
    """An output, and the parts of it that are set aside.

    `cut_off` says whether it hit the token limit, and is None if that is not known. `may_be_thinking` means
    that nothing shows whether it began in thinking.
    """

    output: str
    asides: list[Aside]
    cut_off: bool | None = None
    may_be_thinking: bool = False

    @property
    def text(self) -> str:
        """The whole reply as its user sees it, for a judge that marks it. An ordinary output is unchanged."""
        return self.without(NOT_SHOWN).text

    @property
    def final(self) -> Passage:
        """The part that may hold an answer: what follows the last thinking, with every aside blanked."""
        if not self.asides:
            return Passage(self.output, 0)
        text, end = blanked(self.output, self.asides), len(self.output)
        starts = [0, *(aside.end for aside in self.asides if aside.kind in _THINKING)]
        for start in reversed(starts):
            if said := text[start:end].strip():
                return Passage(said, text.index(said[0], start))
            end = start
        return Passage("", len(text))

    @property
    def thinks_aloud(self) -> bool:
        """Whether an output with no thinking tag opens as a reasoning model's thinking does."""
        return self.may_be_thinking and bool(_THINKING_OPENER.match(self.output))

    @property
    def why_empty(self) -> str | None:
        """The reason to give if there is no final text to read."""
        if self.final.text.strip():
            return None
        kinds = {aside.kind for aside in self.asides} - {Kind.END}
        if not kinds or not self.output.strip():
            return "the output is empty"
        if not kinds.issubset(_THINKING):
            return "the output holds no reply outside its thinking, tool calls, tool results and comments"
        if first_thinking_tag(self.output):
            return "the output holds only thinking"
        return "the output holds only thinking, since it begins in thinking and never closes the tag"

    def without(self, kinds: Collection[Kind]) -> Excerpt:
        """The output with the asides of these kinds cut out, and with no space left at an end by a cut."""
        if (
            self.may_be_thinking
            and Kind.THINKING in kinds
            and breaks_off_in_thought(self.output, self.cut_off)
        ):
            return Excerpt("", [])
        output, pieces, done = self.output, [], 0
        for start, end, kind in self.asides:
            if kind in kinds:
                pieces += [(done, start)] if start > done else []
                done = max(done, end)
        if not done:
            return Excerpt(output, [(0, len(output))])
        pieces.append((done, len(output)))
        spoken = [index for index, (start, end) in enumerate(pieces) if output[start:end].strip()]
        if not spoken:
            return Excerpt("", [])
        pieces = pieces[spoken[0] : spoken[-1] + 1]
        if (start := pieces[0][0]) > 0:
            pieces[0] = len(output) - len(output[start:].lstrip()), pieces[0][1]
        if (end := pieces[-1][1]) < len(output):
            pieces[-1] = pieces[-1][0], len(output[:end].rstrip())
        return Excerpt("".join(output[start:end] for start, end in pieces), pieces)


def reply_of(source: Sample | Reply | str) -> Reply:
    """Read a sample's output, or a text of which nothing else is known."""
    if isinstance(source, Reply):
        return source
    if isinstance(source, str):
        return Reply(source, find_asides(source))
    begins = begins_in_thinking(source)
    asides = find_asides(source.output, begins)
    if any(aside.kind in _COMMENTS for aside in asides) and _ASKS_FOR_MARKUP.search(source.input_text or ""):
        asides = [aside for aside in asides if aside.kind not in _COMMENTS]
    is_untagged = (
        begins is None and not source.reasoning and not any(aside.kind in _THINKING for aside in asides)
    )
    is_known = source.truncated or (source.finish_reason or "").lower() in _FINISHED
    return Reply(source.output, asides, source.truncated if is_known else None, is_untagged)


def reply_text(source: Sample | str) -> str:
    """The text in which to look for an answer, for a judge that reads or compares one."""
    return reply_of(source).final.text.strip()


def after_thinking(text: str) -> str:
    """The last part of a judge's own reply that is not thinking. It may quote any other mark."""
    return Reply(text, [aside for aside in find_asides(text) if aside.kind in _THINKING]).final.text


def begins_in_thinking(sample: Sample) -> bool | None:
    """Whether the output starts inside thinking that the prompt opened, or None if nothing shows."""
    begins = sample.begins_in_thinking
    if begins is None and (prompt := sample.input or sample.with_named_input().input):
        begins = _opens_thinking(prompt)
    # Where the thinking was saved apart, the output is what came after it.
    return None if begins and sample.reasoning else begins


def closes_unopened_tag(output: str) -> bool:
    """Whether the output closes thinking that it never opened, which shows that its template opens it."""
    return first_thinking_tag(output) == "closes"


def may_be_untagged_thinking(sample: Sample) -> bool:
    """Whether the output is read as a reply, but would be all thinking if it began in thinking."""
    is_unknown = begins_in_thinking(sample) is None and not sample.reasoning
    return is_unknown and bool(sample.output.strip()) and not first_thinking_tag(sample.output)


def turns_without_thinking(sample: Sample, turns: list[Message]) -> list[Message]:
    """These last turns of the sample's conversation, with no thinking or end marks in the assistant's."""
    last = max((index for index, turn in enumerate(turns) if turn.is_assistant), default=None)
    begins = begins_in_thinking(sample) if sample.output.strip() else None
    return [
        _without_thinking(turn, begins if index == last else None) if turn.is_assistant else turn
        for index, turn in enumerate(turns)
    ]


def open_thinking(prompt: str) -> str:
    """The tag with which a template opened the thinking, and the space after it, or else nothing."""
    tag = last_thinking_tag(prompt)
    return prompt[prompt.rindex(tag[0]) :] if tag and not tag["closes"] else ""


def _opens_thinking(prompt: str | list[Message]) -> bool | None:
    text = prompt if isinstance(prompt, str) else prompt[-1].text
    if tag := last_thinking_tag(text):
        return not tag["closes"]
    if isinstance(prompt, list) and prompt[-1].is_assistant:  # The reply continues a turn that was begun.
        is_open = any(kind is Kind.THINKING and end == len(text) for _, end, kind in find_asides(text))
        return is_open or None
    return None


def _without_thinking(turn: Message, begins: bool | None) -> Message:
    def said(text: str, begins: bool | None = None) -> str:
        return Reply(text, find_asides(text, begins)).without({Kind.THINKING, Kind.END}).text

    if not isinstance(turn.content, list):
        return turn.model_copy(update={"content": turn.content and said(turn.content, begins)})
    parts = []
    for part in turn.content:
        if isinstance(part, str):
            part, begins = said(part, begins), None
        elif isinstance(part.get("text"), str):
            part, begins = part | {"text": said(part["text"], begins)}, None
        parts.append(part)
    return turn.model_copy(update={"content": parts})
