"""What an application or a trainer logs as it runs: OpenAI's Responses objects, and verl's rollouts."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

from judge_service.conversation import MAX_TURNS
from judge_service.readers.file_rows import Document, Record
from judge_service.readers.layouts.cells import as_target
from judge_service.readers.layouts.chat_replies import as_input, plain_input, read_replies
from judge_service.readers.layouts.layout import (
    Draft,
    Layout,
    alternatives,
    failed_generation,
    saved_score,
    short_values,
    value_at,
)
from judge_service.readers.layouts.plain_tables import Table
from judge_service.sample import ANSWER_KEYS

# These items of a request mean something only to the provider.
_OPAQUE = ("reasoning", "compaction", "item_reference", "mcp_list_tools")


class Responses(Table):
    """Responses objects, each alone or beside its `request`. Any other column is read as a table's is."""

    title = "OpenAI Responses"
    ignored_columns = frozenset({"request"})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(
            document, {"output": "response" if "request" in document.columns else "output", **mapping}
        )
        self._is_mapped = "output" in mapping
        self.one_sample_per_row = False

    @classmethod
    def matches(cls, document: Document) -> bool:
        path = "response.object" if "request" in document.columns else "object"
        return document.typed and any(value_at(row, path) == "response" for row in document.head[:20])

    def may_repeat_ids(self) -> bool:
        return True

    def read(self, record: Record) -> Iterator[Draft]:
        """Pass over a response that ends on a tool call if a later one continues it, and so includes it."""
        response = _response_in(record)
        last_item = (response.get("output") or [{}])[-1]
        if not (str(last_item.get("type")).endswith("_call") and response.get("id") in self._continued):
            yield from super().read(record)

    def question(self, record: Record) -> Draft:
        response, request = _response_in(record), record.get("request") or {}
        usage, ended = response.get("usage") or {}, response.get("completed_at")
        searches = (item.get("results") or () for item in response.get("output") or ())
        found = {
            "model": response.get("model") or request.get("model"),
            "user_id": response.get("user"),
            "latency": ended and ended - response.get("created_at", ended),
            "input_tokens": usage.get("input_tokens"),
            "output_tokens": usage.get("output_tokens"),
            "tokens": usage.get("total_tokens"),
            "system": request.get("instructions") or response.get("instructions"),
            "contexts": [hit["text"] for hits in searches for hit in hits if hit.get("text")] or None,
        }
        draft = {key: value for key, value in super().question(record).items() if value is not None}
        columns = {} if response is record else draft["metadata"]
        metadata = short_values(response.get("metadata")) | {
            key: found[key] for key in found if found[key] is not None
        }
        return (
            {"id": response.get("id"), "input": self._asked(record)}
            | draft
            | {"metadata": metadata | columns}
        )

    def replies(self, record: Record) -> list[Draft]:
        if self._is_mapped:
            return super().replies(record)
        response = _response_in(record)
        return (
            read_replies(response)
            if response
            else [failed_generation(record.get("error") or "no reply is saved")]
        )

    def _asked(self, record: Record) -> Any:
        """The request's input, after the turns of the earlier responses that it goes on from."""
        items = _input_items(record)
        for _ in range(MAX_TURNS):
            if (previous := _previous_id(record)) is None or previous not in self._continued:
                break
            record = self._continued[previous]
            items = [*_input_items(record), *(_response_in(record).get("output") or ()), *items]
        return plain_input(as_input([item for item in items if item.get("type") not in _OPAQUE]))

    @cached_property
    def _continued(self) -> dict[Any, Record]:
        """The rows that a later request names as its `previous_response_id`."""

        def records() -> Iterator[Record]:
            return (row for _, row in self.document.rows() if isinstance(row, dict))

        named = set(filter(None, map(_previous_id, records())))
        return {id_: row for row in records() if (id_ := str(value_at(_response_in(row), "id"))) in named}


def _response_in(record: Record) -> Any:
    return record if record.get("object") == "response" else record.get("response") or {}


def _previous_id(record: Record) -> str | None:
    ids = (
        value_at(holder, "previous_response_id") for holder in (record.get("request"), _response_in(record))
    )
    return next(map(str, filter(None, ids)), None)


def _input_items(record: Record) -> list[Record]:
    given = (record.get("request") or {}).get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


class VerlDump(Layout):
    """The rollouts that verl saves under `rollout_data_dir` or `validation_data_dir`.

    A row has no id, so its prompt gives it one. That is the same in every step's file, so that steps can be
    compared. Where one file holds several steps, the id also names the step.
    """

    title = "verl rollouts"
    signature = frozenset({"input", "output", "gts", "step"})
    ambiguous_numbers = False
    _OWN: ClassVar = ("input", "output", "gts", "score")

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        rows = (row for _, row in document.rows() if isinstance(row, dict))
        steps, scores = set(), set()
        for row in rows:
            steps.add(str(row.get("step")))
            scores.add(str(row.get("score")).removesuffix(".0"))
        self._has_several_steps = len(steps) > 1
        self._is_signed = scores <= {"-1", "1"}  # DAPO's reward for a wrong answer is -1.

    def read(self, record: Record) -> Iterator[Draft]:
        target, score = record["gts"], record.get("score")
        if isinstance(target, dict):  # Search-R1's data keeps the accepted answers under a key.
            target = next((target[key] for key in ANSWER_KEYS if key in target), target or None)
        asked = json.dumps([record["input"], target], default=str).encode()
        id_ = "q" + hashlib.sha256(asked).hexdigest()[:12]
        yield read_replies(record["output"])[0] | {
            "id": f"{id_}-step-{record['step']}" if self._has_several_steps else id_,
            "input": as_input(record["input"]),
            "target": alternatives(as_target(target)),
            "metadata": short_values({key: value for key, value in record.items() if key not in self._OWN}),
            "saved_score": saved_score("verl", max(0, float(score or 0)) if self._is_signed else score),
        }
