"""The samples that lm-evaluation-harness logs, and those of lmms-eval and lighteval, which grew out of it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from judge_service.errors import InputError
from judge_service.readers.file_rows import Document, Record
from judge_service.readers.layouts.cells import as_prompt, as_target, as_value, groups_of, options_of
from judge_service.readers.layouts.chat_replies import is_chat, read_replies
from judge_service.readers.layouts.layout import (
    NO_TEXT,
    Draft,
    Layout,
    alternatives,
    any_of,
    saved_score,
    short_values,
)
from judge_service.sample import SavedScore

_EARLY_LIGHTEVAL = {"example", "full_prompt", "predictions", "metrics"}
_LMMS_SCORES = ("exact_match", "accuracy", "acc", "score")


class LmEval(Layout):
    """A question's rows, one for each filter, are one sample."""

    title = "lm-evaluation-harness samples"
    signature = frozenset({"doc_id", "doc", "resps"})
    id_column = "doc_id"
    one_sample_per_row = False

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        if all(is_likelihood(record.get("resps")) or _is_rolling(record) for record in document.head):
            raise InputError(f"{document.name} holds {NO_TEXT}")

    def names(self, path: Path) -> tuple[str | None, str | None]:
        """It saves a task's samples in a folder that is named for the model, with `__` for a slash."""
        if not (found := re.match(r"samples_(.+)_\d{4}-\d\d-\d\dT", path.name)):
            return None, None
        return path.absolute().parent.name.replace("__", "/"), found[1]

    def start(self) -> None:
        self.first: dict[Any, tuple[Any, Any]] = {}  # Each id's first filter and question.
        self.seen: set[int] = set()

    def read(self, record: Record) -> Iterator[Draft]:
        id, filter_name, digest = record["doc_id"], record.get("filter"), record.get("doc_hash")
        # Another question under the same id comes from another task in the same file.
        if self.first.setdefault(id, (filter_name, digest))[1] != digest:
            id = f"{id}-{str(digest)[:8]}"
        if self.first.setdefault(id, (filter_name, digest))[0] != filter_name:
            return
        if filter_name is None:  # Older versions do not name the filter, and only repeat the replies.
            if (replied := hash((id, str(record["resps"])))) in self.seen:
                return
            self.seen.add(replied)
        if is_likelihood(record["resps"]):
            raise ValueError(f"the row holds {NO_TEXT}")
        doc = record["doc"]
        replies = read_replies(record["resps"][0])
        question = {
            "id": id,
            "input": prompt_in(record.get("arguments")),
            "choices": options_of(doc),
            "target": alternatives(as_target(record.get("target"))),
            "metadata": groups_of(doc),
            "saved_score": _verdict(record) if len(replies) == 1 else None,
        }
        yield from (reply | question for reply in replies)


def is_likelihood(responses: Any) -> bool:
    """A pair of a log-likelihood and whether it was greedy, or a lone log-likelihood of a whole text."""
    while isinstance(responses, list) and responses and isinstance(responses[0], list):
        responses = responses[0]
    if not isinstance(responses, list) or not responses:
        return False
    with suppress(ValueError, TypeError, OverflowError):
        if len(responses) == 2 and str(responses[1]) in ("True", "False"):
            return float(responses[0]) <= 0
    return isinstance(responses[0], float)


def _is_rolling(record: Record) -> bool:
    return "word_perplexity" in record or "bits_per_byte" in record


def prompt_in(arguments: Any) -> Any:
    """The first text in a request's arguments, which each version nests in its own way."""
    while isinstance(arguments, dict | list) and arguments and not is_chat(arguments):
        arguments = next(iter(arguments.values() if isinstance(arguments, dict) else arguments))
    return as_prompt(arguments or None)


def _verdict(record: Record) -> SavedScore | None:
    metric = (record.get("metrics") or ["exact_match"])[0]
    filter_name = record.get("filter", "none")
    if filter_name == "none":
        return saved_score("lm-eval", record.get(metric))
    answer = (record.get("filtered_resps") or [None])[0]
    return saved_score(
        f"lm-eval ({filter_name})", record.get(metric), None if answer == "[invalid]" else answer
    )


class LmmsEval(Layout):
    title = "lmms-eval samples"
    signature = frozenset({"doc_id", "filtered_resps"})
    id_column = "doc_id"
    one_sample_per_row = False

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        if all(is_likelihood(record.get("filtered_resps")) for record in document.head):
            raise InputError(f"{document.name} holds {NO_TEXT}")

    @classmethod
    def matches(cls, document: Document) -> bool:
        """Older versions save no `input`, and put the rows beside the run's `args`."""
        return super().matches(document) and ("input" in document.columns or "args" in document.wrapper)

    def read(self, record: Record) -> Iterator[Draft]:
        doc = record.get("doc") or {}
        # Many tasks put their verdict, with the question's category, in an object named after the metric.
        verdict = next(
            (value for value in record.values() if isinstance(value, dict) and "score" in value), {}
        )
        value = next(
            (scores[key] for scores in (record, verdict) for key in _LMMS_SCORES if key in scores), None
        )
        groups = {key: item for key, item in verdict.items() if key != "score"}
        # `resps` is left out where the filter changed nothing.
        replies = read_replies(record.get("resps") or record["filtered_resps"])
        question = {
            "id": record["doc_id"],
            "input": prompt_in(record.get("input") or record.get("arguments")),
            "choices": options_of(doc),
            "target": alternatives(as_target(record.get("target"))),
            "images": [name for name in record.get("input_media") or [] if isinstance(name, str)],
            "metadata": groups_of(doc | groups),
            "saved_score": saved_score("lmms-eval", value) if len(replies) == 1 else None,
        }
        yield from (reply | question for reply in replies)


class Lighteval(Layout):
    """lighteval's details. Its targets are always indexes into `choices`, which may hold nothing else."""

    title = "lighteval details"
    id_column = "doc.id"
    one_sample_per_row = False
    ambiguous_numbers = False

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        if not any(_texts(_lighteval_parts(record)[1]) for record in document.head):
            raise InputError(f"{document.name} holds {NO_TEXT}")

    @classmethod
    def matches(cls, document: Document) -> bool:
        columns = {column.strip("_") for column in document.columns}
        return columns >= {"doc", "model_response", "metric"} or columns >= _EARLY_LIGHTEVAL

    def read(self, record: Record) -> Iterator[Draft]:
        doc, response, metrics = _lighteval_parts(record)
        options = [[text.strip() for text in _as_list(listed)] for listed in _as_list(doc.get("choices"))]
        numbers = (int(float(index)) for index in _as_list(doc.get("gold_index")))
        indexes = [index for index in numbers if 0 <= index < len(options)]
        golds = [text.strip() for text in _as_list(doc.get("gold"))]
        golds = golds or [text for index in indexes for text in options[index]]
        # In many tasks the options are only the letters, and the texts are in the query.
        has_options = len(options) > len(indexes) > 0 and options[:2] != [["A"], ["B"]]
        texts, thoughts = _texts(response), _as_list(response.get("reasonings"))
        question = {
            "id": doc.get("id") or None,
            "input": doc.get("query"),
            "choices": [option[0] for option in options] if has_options else None,
            "target": golds[0] if len(golds) == 1 else golds or None,
            "metadata": short_values({"task": doc.get("task_name")} | _as_object(doc.get("specific"))),
            "saved_score": saved_score("lighteval", next(iter(metrics.values()), None))
            if len(texts) == 1
            else None,
        }
        for number, reply in enumerate(read_replies(texts)):
            yield any_of(question | reply | {"reasoning": thoughts[number] if thoughts[number:] else None})


def _lighteval_parts(record: Record) -> tuple[Record, Record, Record]:
    """The question, the response and the scores. Early versions have flat columns, with lists as text."""
    parts = {name.strip("_"): value for name, value in record.items()}
    if "model_response" in parts:
        doc, response, metrics = parts.get("doc"), parts["model_response"], parts.get("metric")
    else:
        lists = ("choices", "gold", "gold_index", "predictions", "metrics", "specifics")
        flat = {key: as_value(cell) if isinstance(cell := parts.get(key), str) else cell for key in lists}
        doc = flat | {"query": parts.get("example"), "specific": flat["specifics"]}
        response, metrics = {"text": flat["predictions"]}, flat["metrics"]
    return _as_object(doc), _as_object(response), _as_object(metrics)


def _texts(response: Record) -> list[str]:
    """The generated texts. A log-likelihood task saves numbers in their place."""
    items = [item for texts in _as_list(response.get("text")) for item in _as_list(texts)]
    return items if all(isinstance(item, str) for item in items) else []


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _as_object(value: Any) -> Record:
    return value if isinstance(value, dict) else {}
