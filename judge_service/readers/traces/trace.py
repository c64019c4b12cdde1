"""One trace's spans, as one sample."""

from collections.abc import Iterator, Sequence

from judge_service.readers.file_rows import Record
from judge_service.readers.layouts.chat_replies import plain_input
from judge_service.readers.layouts.layout import Draft, bad_sample, failed_generation, short_values
from judge_service.readers.traces.returned import ReplyFinder, UnclearReplyError
from judge_service.readers.traces.span import Span, parsed
from judge_service.readers.traces.transcript import Transcript, as_messages
from judge_service.readers.traces.turns import Turn, TurnReader, result_text

_CUT = (
    "the SDK dropped some of the trace's messages; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, and record it again"
)


class Trace:
    """The spans of one trace, sorted into the parts that they play."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = sorted(spans, key=lambda span: (span.start, span.end))
        self._by_id = {span.id: span for span in spans}
        self._whole = next((span for span in spans if span.is_whole_trace), None)
        self._reader = TurnReader()
        own = [span for span in self._spans if not self._is_within(span, "check")]
        self._models = self._innermost([span for span in own if span.kind == "model"])
        self._tools = [span for span in own if span.kind == "tool" and self._is_a_call(span)]
        self._top_models = [span for span in self._models if not self._is_inner(span)] or self._models
        self._outer = self._enclosing_spans()
        self._replies = {span: self._reader.model_replied(span.output) for span in self._models}

    @property
    def is_about_a_model(self) -> bool:
        """A service also traces requests that no model answers, such as health checks."""
        return any(span.kind != "other" for span in self._spans)

    def draft(self) -> Draft:
        """The trace as a sample, or as a gap if it failed or was recorded without its messages."""
        sent = self._reader.asked(self._top_models[0].input) if self._top_models else []
        question = self._question([turn for turn in sent if turn.role != "system"])
        outcome, writer = self._outcome(question, sent)
        metadata = self._metadata(writer)
        if system := "\n\n".join(dict.fromkeys(turn.text for turn in sent if turn.role == "system")):
            metadata["system"] = system
        asked = plain_input(as_messages(question))
        return {"id": self._spans[0].trace, "input": asked, "metadata": metadata} | outcome

    def _outcome(self, question: list[Turn], sent: list[Turn]) -> tuple[Draft, Span | None]:
        """The fields of the reply or of a gap, and the call that wrote the reply, or else the last call."""
        last = self._top_models[-1] if self._top_models else None
        if any(span.is_cut for span in self._top_models):
            return bad_sample(_CUT), last
        finder = ReplyFinder(self._reader, self._top_models)
        try:
            outer_reply = next(filter(None, map(finder.returned_by, self._outer)), [])
        except UnclearReplyError as unclear:
            error = self._failure(last, has_reply=True)
            return failed_generation(error) if error else bad_sample(str(unclear)), last
        if error := self._failure(last, has_reply=bool(outer_reply)):
            return failed_generation(error), last
        if (reply := self._final_reply(last, outer_reply)) is None or _is_left_out(reply, sent):
            setting = (last or self._spans[0]).setting
            return bad_sample(f"the trace was recorded without its messages; {setting}"), last
        writer = next((span for span in reversed(self._top_models) if self._wrote(span, reply.text)), last)
        transcript = self._transcript(max(sent, question, key=len), outer_reply, writer)
        messages = _ending_with(reply.text, transcript.messages())
        start = _start_of_last_reply(messages)
        outcome: Draft = {"output": messages[start:], "finish_reason": writer and self._finish_reason(writer)}
        if start:
            outcome["input"] = as_messages(question) + messages[:start]
        return outcome, writer

    def _wrote(self, span: Span, text: str) -> bool:
        said = (turn.text.strip() for turn in self._replies[span] if turn.role == "assistant")
        return bool(text) and text.strip() in said

    def _finish_reason(self, span: Span) -> str | None:
        return span.finish_reason or next((turn.finish_reason for turn in self._replies[span]), None)

    def _failure(self, last: Span | None, has_reply: bool) -> str | None:
        """Why the trace failed, if it did. An agent may go on after a tool or a first try has failed."""
        outermost = [span for span in self._outer if not span.is_whole_trace][:1]
        deciding = outermost if has_reply else [*self._outer, last] if last else self._spans
        return next((span.error for span in deciding if span.error), None)

    def _final_reply(self, last: Span | None, outer_reply: list[Turn]) -> Turn | None:
        """What the user got. The application may have changed what its last model wrote."""
        for turns in (outer_reply, self._replies[last] if last else ()):
            if said := [turn for turn in turns if turn.role == "assistant"]:
                return said[-1]
        if last:
            return Turn("assistant", "") if isinstance(parsed(last.output), dict | list) else None
        structures = (span.output for span in self._outer if isinstance(parsed(span.output), dict | list))
        return Turn("assistant", text) if (text := result_text(next(structures, None))) else None

    def _question(self, sent: list[Turn]) -> list[Turn]:
        """What the user asked. What was `sent` to the first model may have it inside a template."""
        if not (asked := self._outer_question()):
            return sent
        last_reply = max((at for at, turn in enumerate(sent) if turn.role == "assistant"), default=-1)
        is_alone = len(asked) == 1 and any(turn.role == "user" for turn in sent[last_reply + 1 :])
        return [*sent[: last_reply + 1], *asked] if is_alone else asked

    def _outer_question(self) -> list[Turn]:
        inputs = (self._reader.asked(span.input) for span in self._outer)
        return [turn for turn in next(filter(None, inputs), []) if turn.role != "system"]

    def _transcript(self, history: list[Turn], outer_reply: list[Turn], writer: Span | None) -> Transcript:
        transcript = Transcript(history)
        first = self._top_models[0] if self._top_models else None
        opening = _opening(self._reader.asked(first.input)) if first else None
        for span in self._models:
            turns, is_inner = self._reader.asked(span.input), span not in self._top_models
            if span is not first:
                transcript.add_input(turns, span.start, not is_inner and _goes_on(turns, opening))
            replies = self._replies[span]
            # The user never sees what a model says after writing the reply, such as a checker's verdict.
            if writer and span.start > writer.start:
                replies = [turn for turn in replies if turn.calls or turn.role == "tool"]
            transcript.add_turns(replies, span.start, is_inner)
        end = max(span.end for span in self._spans)
        transcript.add_input(outer_reply, end if self._models else self._spans[0].start, is_the_users=False)
        transcript.add_tools(self._tools)
        return transcript

    def _metadata(self, writer: Span | None) -> Record:
        tags: Record = {}
        # An outer span's tag wins over an inner one's.
        for span in (*self._top_models, *reversed(self._outer)):
            tags |= short_values(span.metadata)
        found = {"latency": round(max(span.end for span in self._spans) - self._spans[0].start, 3)}
        models = (
            span.model for span in (writer, *reversed(self._top_models), *self._outer) if span and span.model
        )
        counts = [span.tokens for span in self._models if span.tokens]
        if counts := counts or [span.tokens for span in self._outer if span.tokens][:1]:
            given, taken = map(sum, zip(*counts, strict=True))
            found |= {"input_tokens": given, "output_tokens": taken, "tokens": given + taken}
        # A reranker passes on only some of what was retrieved.
        ranked = [span for span in self._spans if span.kind == "reranker" and span.passages] or self._spans
        passages = list(dict.fromkeys(passage for span in ranked for passage in span.passages))
        others = {"model": next(models, None), "contexts": passages}
        return tags | found | {name: value for name, value in others.items() if value}

    def _ancestors(self, span: Span) -> Iterator[Span]:
        for _ in self._by_id:  # The bound ends a damaged trace's circle of parents.
            if (parent := self._by_id.get(str(span.parent), self._whole)) in (None, span):
                return
            span = parent or span
            yield span

    def _is_within(self, span: Span, kind: str) -> bool:
        return any(ancestor.kind == kind for ancestor in self._ancestors(span))

    def _is_inner(self, span: Span) -> bool:
        """Whether a call is made by an agent that runs as a tool. Some SDKs show that only by its time."""
        return self._is_within(span, "tool") or any(
            tool.start < span.start and span.end < tool.end for tool in self._tools
        )

    def _is_a_call(self, tool: Span) -> bool:
        """Whether a tool's span stands for a call of its own, which no other span records."""
        # OpenAI's Agents SDK gives a handoff a span, which is not named after the tool that the model called.
        if tool.name.startswith("handoff to "):
            return False
        parent = self._by_id.get(str(tool.parent))
        return parent is None or (parent.kind, parent.name) != ("tool", tool.name)

    def _innermost(self, models: list[Span]) -> list[Span]:
        """A framework and the client under it may each record the same call. One with its reply is kept."""
        dropped = set()
        for span in models:
            for ancestor in self._ancestors(span):
                if ancestor.kind == "tool":
                    break
                if ancestor.kind == "model":
                    dropped.add(
                        span.id if span.output is None and ancestor.output is not None else ancestor.id
                    )
        return [span for span in models if span.id not in dropped]

    def _enclosing_spans(self) -> list[Span]:
        """The spans that hold all the calls to models, from the outermost in."""
        inner = self._top_models or self._spans
        lines = [[span, *self._ancestors(span)] for span in inner]
        shared = set.intersection(*({span.id for span in line} for line in lines))
        found = [span for span in reversed(lines[0]) if span.id in shared and span.kind in ("step", "other")]
        if self._top_models:
            return found
        return found + [span for span in self._spans if span.parent in shared and span.kind == "step"][-1:]


def _is_left_out(reply: Turn, sent: list[Turn]) -> bool:
    """Whether a reply's text was not recorded. Some SDKs still record each message's role and shape.

    Such a reply looks empty, so an empty reply is believed only if the text of the prompt was recorded.
    """
    is_empty = not (reply.text or any(call.arguments for call in reply.calls))
    return reply.is_hidden or (is_empty and not any(turn.role in ("user", "system") for turn in sent))


def _ending_with(reply: str, messages: list[Record]) -> list[Record]:
    """The messages, followed by the reply that the user got unless the assistant's last one is that."""
    final = next((message for message in reversed(messages) if message["role"] == "assistant"), None)
    if final is not None and str(final["content"]).strip() == reply.strip():
        return messages
    return [*messages, {"role": "assistant", "content": reply}]


def _start_of_last_reply(messages: list[Record]) -> int:
    """Where the user spoke again and was answered, the output begins after the last of those turns."""
    start = max((at + 1 for at, message in enumerate(messages) if message["role"] == "user"), default=0)
    return start if any(message["role"] == "assistant" for message in messages[start:]) else 0


def _opening(turns: Sequence[Turn]) -> tuple[str, str]:
    """A conversation's system prompt, and its first turn of the user's."""
    system, user = (
        next((turn.text for turn in turns if turn.role == role), "") for role in ("system", "user")
    )
    return system, user


def _goes_on(turns: Sequence[Turn], opening: tuple[str, str] | None) -> bool:
    """Whether a call goes on with the user's conversation. Another step of a chain has its own prompt."""
    return _opening(turns) == opening and any(turn.role == "assistant" for turn in turns)
