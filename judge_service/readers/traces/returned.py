"""The reply in what an application returned, which may be text, a model's JSON or a graph's whole state."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from judge_service.readers.file_rows import Record
from judge_service.readers.traces.span import Span, parsed
from judge_service.readers.traces.turns import Turn, TurnReader, arguments_of, as_text

_ANSWER_KEYS = ("final_output", "final_answer", "structured_response", "answer")
_REPLY_KEYS = (
    *_ANSWER_KEYS,
    "output",
    "outputs",
    "response",
    "reply",
    "generation",
    "result",
    "messages",
)
# A model may have rewritten what these fields hold, but that does not make it the reply.
_QUESTION_KEYS = frozenset({"question", "query"})
_VERDICT = re.compile(r"\W*(?:yes|no|true|false|pass|fail|ok|(?:in)?correct|(?:un)?safe)\W*\Z", re.IGNORECASE)
# An object such as LlamaIndex's `StopEvent(result=...)` may be recorded as Python prints it.
_REPR = re.compile(r"[A-Z]\w*\(\w+=")
_OF_A_CHECK = re.compile(
    "check|grade|review|critique|reflect|valid|verif|feedback|verdict|evaluat|score", re.IGNORECASE
)


class UnclearReplyError(Exception):
    """The trace does not show which text the user got. The message says how to record it."""


class _Written(NamedTuple):
    """Something that a model wrote. `value` is its JSON, parsed, or else its text."""

    value: Any
    text: str
    span: Span

    def fields_in(self, returned: Record) -> list[str]:
        """The fields that hold it. The keys of a model's JSON may have been merged with other keys."""
        if isinstance(self.value, dict) and self.value.items() <= returned.items():
            return list(self.value)
        return [key for key, value in returned.items() if key not in _QUESTION_KEYS and self._is_in(value)]

    def _is_in(self, field: Any) -> bool:
        if parsed(field) == self.value:
            return True
        if isinstance(field, dict):
            return bool(self.fields_in(field))
        # The application may add or cut a little. A long text has a much shorter one in it only by chance.
        short, long = sorted((str(field), self.text), key=len)
        return isinstance(field, str | int | float) and short in long and len(long) < 2 * len(short)


class ReplyFinder:
    """Finds the reply in a span's output, by comparing that output with what the trace's models wrote."""

    def __init__(self, reader: TurnReader, models: Sequence[Span]) -> None:
        self._reader = reader
        self._models = models

    def returned_by(self, span: Span) -> list[Turn]:
        """The turns that a span returned, or none if its output holds no reply.

        Raises:
            UnclearReplyError: If its output has fields that could be the reply, and nothing decides.
        """
        if self._models and span.output is not None and span.output == self._models[-1].output:
            return self._reader.model_replied(span.output)
        return self._find(span.output, span)

    def _find(self, recorded: Any, span: Span) -> list[Turn]:
        value = parsed(recorded)
        if not isinstance(value, dict | list):
            is_object = _REPR.match(str(value)) and all(written.text != value for written in self._written)
            if self._models and is_object:
                return []
            return self._reader.replied(recorded)
        if same := [written for written in self._written if written.value == value]:
            return [Turn("assistant", same[-1].text)]
        if turns := self._reader.replied(value):
            return turns
        if isinstance(value, dict):
            return self._among_fields(value, span)
        return self._find(value[0], span) if len(value) == 1 else []

    def _among_fields(self, returned: Record, span: Span) -> list[Turn]:
        held = {key: written for written in self._written for key in written.fields_in(returned)}
        final = self._final_fields(held)
        present = filter(returned.__contains__, _REPLY_KEYS)
        for key in sorted(present, key=lambda key: key not in _ANSWER_KEYS and key not in final):
            if key in held and isinstance(own := held[key].value, dict) and own.items() <= returned.items():
                return [Turn("assistant", held[key].text)]
            # `result` also names a status or a verdict, so it does not outrank a model's text elsewhere.
            if key == "result" and key not in final and held.keys() - {key}:
                continue
            turns = self._find(returned[key], span)
            if any(turn.role == "assistant" for turn in turns):
                return turns
        named = {key for key in _REPLY_KEYS if isinstance(returned.get(key), str)}
        is_last_alone = all(written.span is self._models[-1] for written in held.values())
        if not held or (named <= held.keys() and (is_last_alone or final)):
            return []  # Nothing here competes with the last model's reply.
        fields = [key for key in returned if key in held or key in named]
        if len(fields) > 1 and not _repeats_input(returned, span):
            return [Turn("assistant", as_text(returned))]
        raise UnclearReplyError(
            f"the trace does not show which field of its output is the reply ({', '.join(returned)[:200]}); "
            'return the reply alone, or in a field named "answer"'
        )

    def _final_fields(self, held: dict[str, _Written]) -> set[str]:
        """The fields that hold the last model's text, unless that looks like a verdict on an earlier one."""
        longest = max((len(written.text) for written in held.values()), default=0)
        return {
            key
            for key, (value, text, span) in held.items()
            if span is self._models[-1]
            and isinstance(value, str)
            and 2 * len(text) >= longest
            and not (_VERDICT.match(text) or _OF_A_CHECK.search(key))
        }

    @cached_property
    def _written(self) -> list[_Written]:
        return [written for span in self._models for written in self._written_in(span)]

    def _written_in(self, span: Span) -> Iterator[_Written]:
        for turn in self._reader.model_replied(span.output):
            # Frameworks often ask for structured output as the arguments of a last tool call.
            if span is self._models[-1]:
                given = (call.arguments for call in turn.calls if call.arguments)
                yield from (_Written(arguments, as_text(arguments), span) for arguments in given)
            if turn.role == "assistant" and (text := turn.text.strip()):
                # An output parser takes an object out of a code fence or a sentence.
                inner = text[text.find("{") : text.rfind("}") + 1]
                if inner != text and isinstance(value := parsed(inner), dict):
                    yield _Written(value, inner, span)
                yield _Written(parsed(text), text, span)


def _repeats_input(returned: Record, span: Span) -> bool:
    """Whether this is a graph's state. Scored whole, it would get credit for its question and passages."""
    given = arguments_of(span.input)
    keys = _QUESTION_KEYS | (given.keys() if isinstance(given, dict) else set())
    return any(key in keys or (given and value == given) for key, value in returned.items())
