"""Inspect's logs, as `.json` or `.eval`. A sample's epochs are attempts."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from judge_service.readers.file_rows import MAX_ROW, MB, Document, Note, Record, repeat_budget
from judge_service.readers.layouts.cells import as_target
from judge_service.readers.layouts.chat_replies import as_input, read_conversation, read_replies, role_of
from judge_service.readers.layouts.layout import (
    Draft,
    Layout,
    alternatives,
    failed_generation,
    saved_score,
    short_values,
    value_at,
)
from judge_service.sample import SavedScore

_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}


class InspectLog(Layout):
    title = "an Inspect log"
    signature = frozenset({"id", "epoch", "output", "messages", "target"})
    ambiguous_numbers = False

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        if document.wrapper and document.wrapper.get("status") != "success":
            self.notes.append(Note(f"The run in {document.name} did not finish, so the log may lack samples"))

    @classmethod
    def matches(cls, document: Document) -> bool:
        return super().matches(document) and any(isinstance(row.get("output"), dict) for row in document.head)

    def names(self, path: Path) -> tuple[str | None, str | None]:
        model, task = (value_at(self.document.wrapper, f"eval.{key}") for key in ("model", "task"))
        return model and str(model), task and str(task).rpartition("/")[2]

    def start(self) -> None:
        self._repeats_left = repeat_budget(self.document.size)

    def read(self, record: Record) -> Iterator[Draft]:
        attachments = _Attachments(record.get("attachments") or {}, min(MAX_ROW, self._repeats_left))
        given = attachments.put_back(_conversation(record).get("input") or as_input(record.get("input")))
        if "output" in (reply := _reply(record)):
            reply["output"] = attachments.put_back(reply["output"])
        self._repeats_left -= attachments.repeated
        yield {
            "id": record["id"],
            "input": given,
            "choices": record.get("choices"),
            "target": alternatives(as_target(record["target"])),
            "metadata": short_values(record.get("metadata")),
            "saved_score": _verdict(record),
        } | reply


def _conversation(record: Record) -> Draft:
    """The whole conversation, if the model used tools. Otherwise the input and the output say it all."""
    turns = record.get("messages") or []
    return read_conversation(turns) if "tool" in map(role_of, turns) else {}


def _reply(record: Record) -> Draft:
    output = record["output"]
    reply = read_replies(output)[0]
    if completion := output.get("completion"):  # A solver may have set it, and Inspect scores it.
        reply = {"output": completion} if "gap" in reply and not output.get("error") else reply
        message = reply.get("output")
        reply["output"] = message | {"content": completion} if isinstance(message, dict) else completion
    last_turns = _conversation(record).get("output")
    if isinstance(last_turns, list) and isinstance(reply.get("output"), dict):
        reply["output"] = [reply["output"], *last_turns[1:]]  # The last call's results follow it.
    if record.get("error"):
        return failed_generation(record["error"])
    return reply | {"output": reply.get("output")}


def _verdict(record: Record) -> SavedScore | None:
    """The first scorer's. The oldest logs have one `score`."""
    score = next(iter((record.get("scores") or {}).values()), record.get("score")) or {}
    value = score.get("value")
    return saved_score("Inspect", _GRADES.get(str(value), value), score.get("answer") or None)


class _Attachments:
    """The images and long texts that a sample keeps apart. A result stores a copy for each reference."""

    def __init__(self, texts: Record, max_repeated: int) -> None:
        self._texts, self._max_repeated = texts, max_repeated
        self._seen: set[str] = set()
        self.repeated = 0  # The characters in all copies but the first of each.

    def put_back(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.put_back(item) for item in value]
        if isinstance(value, dict):
            return {key: self.put_back(item) for key, item in value.items()}
        if not (isinstance(value, str) and value.startswith("attachment://")):
            return value
        text = self._texts[value.removeprefix("attachment://")]
        if not isinstance(text, str):
            raise ValueError("an attachment is not text; correct or remove the sample")
        self.repeated += len(text) * (value in self._seen)
        self._seen.add(value)
        if self.repeated > self._max_repeated:
            raise ValueError(
                f"the sample repeats its attachments past the limit of {self._max_repeated // MB:,} MB; "
                "shorten it, or remove it"
            )
        return text
