"""Weaving a trace's calls to models and tools into one transcript, with each thing in it once."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf

from judge_service.conversation import ToolCall
from judge_service.readers.file_rows import Record
from judge_service.readers.traces.span import Span
from judge_service.readers.traces.turns import Turn, arguments_of, result_text


@dataclass(eq=False)
class _Call:
    """A tool call, with its result once that is known. `place` counts the turns before it."""

    call: ToolCall
    time: float
    place: int
    result: str | None = None
    result_time: float = inf
    has_span: bool = False


class Transcript:
    """What happened after the user's question. Calls to a model are added in the order of their start.

    Each call to a model may repeat all the earlier turns, some or none. So a turn is taken from the reply
    that first had it, and a later input adds only what no reply or tool's span has shown.
    """

    def __init__(self, history: Sequence[Turn]) -> None:
        # Each turn has its time, and whether an agent inside a tool said it.
        self._turns: list[tuple[float, Turn, bool]] = []
        self._calls: list[_Call] = []
        self._alike: defaultdict[str, list[_Call]] = defaultdict(list)
        self._by_id: dict[str, _Call] = {}
        self._said = Counter((turn.role, turn.text) for turn in history)
        for call in (call for turn in history for call in turn.calls):
            self._register(_Call(call, -inf, -1, result=""))

    def add_input(self, turns: Sequence[Turn], time: float, is_the_users: bool) -> None:
        """Take what is new in the input of a call.

        Args:
            turns: The input.
            time: When the call began.
            is_the_users: Whether a new turn under the user's role is the user's, and no prompt of an agent's.
        """
        seen: Counter[object] = Counter()
        waiting: list[_Call] = []
        for turn in turns:
            seen[turn.role, turn.text] += 1
            if (
                turn.role == "user"
                and is_the_users
                and seen[turn.role, turn.text] > self._said[turn.role, turn.text]
            ):
                self.add_turns([turn], time)
            elif turn.role == "tool":
                self._add_result(turn, time, waiting)
            for call in turn.calls:
                seen[signature := _signature(call)] += 1
                if not (made := self._earlier(call, self._alike[signature], seen[signature])):
                    self.add_turns([Turn("assistant", "", (call,))], time)
                waiting.append(made or self._calls[-1])

    def add_turns(self, turns: Iterable[Turn], time: float, is_inner: bool = False) -> None:
        """Add turns that are surely new. `is_inner` says that they are those of an agent inside a tool."""
        for turn in turns:
            if turn.role == "tool":
                self._add_result(turn, time, [])
                continue
            for call in turn.calls:
                self._calls.append(self._register(_Call(call, time, len(self._turns))))
            self._said[turn.role, turn.text] += 1
            self._turns.append((time, turn, is_inner))

    def add_tools(self, spans: Iterable[Span]) -> None:
        """Give each call the result in its tool's span. A tool that no model called gets its own call."""
        open_calls: defaultdict[str, list[_Call]] = defaultdict(list)
        for made in self._calls:
            open_calls[made.call.name].append(made)
        for span in spans:
            call = ToolCall(span.name, arguments_of(span.input), span.call_id)
            candidates, signature = open_calls[span.name], _signature(call)
            matches = (
                [made for made in (self._by_id.get(span.call_id or ""),) if made and not made.has_span]
                or [made for made in self._alike[signature] if not made.has_span and made.place >= 0]
                or [made for made in candidates if not made.has_span and made.time <= span.start]
            )
            if not matches:
                self.add_turns([Turn("assistant", "", (call,))], span.start)
            made = matches[0] if matches else self._calls[-1]
            failure = span.error and f"(failed) {span.error}"
            made.result = next(
                (text for text in (result_text(span.output), made.result, failure) if text), ""
            )
            made.result_time, made.has_span = min(made.result_time, span.end), True

    def messages(self) -> list[Record]:
        results = {made.result for made in self._calls}
        placed = [
            ((time, place, 0), _as_message(turn))
            for place, (time, turn, is_inner) in enumerate(self._turns)
            # The last words of an agent inside a tool come again as that tool's result.
            if turn.calls or not (is_inner and turn.text in results)
        ]
        placed += [
            (
                (max(made.time, made.result_time), made.place, 1),
                {
                    "role": "tool",
                    "content": made.result,
                    "name": made.call.name,
                    "tool_call_id": made.call.id,
                },
            )
            for made in self._calls
            if made.result is not None
        ]
        return [message for _, message in sorted(placed, key=lambda pair: pair[0])]

    def _earlier(self, call: ToolCall, alike: list[_Call], number: int) -> _Call | None:
        """The call that this one repeats. It is the `number`th in its input with that name and arguments.

        An id alone does not settle it: some SDKs give a call another id when they repeat it, some give
        none, and some give every call the same.
        """
        same_id = [made for made in alike if made.call.id == call.id]
        if len(same_id) == 1 and call.id:
            return same_id[0]
        if number <= len(alike):
            return alike[number - 1]
        known = self._by_id.get(call.id or "")  # A framework may have reworded the arguments.
        return known if known and known.call.name == call.name and not alike else None

    def _register(self, made: _Call) -> _Call:
        self._alike[_signature(made.call)].append(made)
        if made.call.id:
            self._by_id[made.call.id] = made
        return made

    def _add_result(self, turn: Turn, time: float, waiting: list[_Call]) -> None:
        """`waiting` holds the calls, in the same input, that have had no result yet."""

        def candidates() -> Iterator[_Call]:
            yield from (made for made in waiting if made.call.id == turn.call_id)
            if turn.call_id in self._by_id:
                yield self._by_id[turn.call_id]
            yield from waiting
            yield from (made for made in self._calls if made.result is None)

        if made := next(candidates(), None):
            if made in waiting:
                waiting.remove(made)
            if made.result is None:
                made.result, made.result_time = turn.text, time


def as_messages(turns: Iterable[Turn]) -> list[Record]:
    return list(map(_as_message, turns))


def _as_message(turn: Turn) -> Record:
    content = turn.given.content if turn.given and turn.given.images and not turn.calls else turn.text
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in turn.calls
    ]
    return {"role": turn.role, "content": content, "tool_calls": calls or None, "tool_call_id": turn.call_id}


def _signature(call: ToolCall) -> str:
    return json.dumps([call.name, call.arguments], sort_keys=True, default=str)
