"""OpenCompass's predictions, and the details in its results."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from judge_service.readers.file_rows import Document, Note, Record
from judge_service.readers.layouts.cells import as_alternatives, as_prompt
from judge_service.readers.layouts.chat_replies import read_replies
from judge_service.readers.layouts.layout import Draft, Layout, saved_score
from judge_service.readers.layouts.plain_tables import Table


class Predictions(Table):
    title = "OpenCompass predictions"
    signature = frozenset({"origin_prompt", "prediction"})
    fixed_columns: ClassVar = {"input": "origin_prompt", "output": "prediction", "target": "gold"}
    lists_alternatives = True


class Details(Table):
    title = "OpenCompass results"
    signature = frozenset({"origin_prediction", "predictions", "references"})
    fixed_columns: ClassVar = {"output": "origin_prediction", "target": "references"}
    ignored_columns = frozenset({"predictions", "correct"})
    lists_alternatives = True

    def question(self, record: Record) -> Draft:
        right, read = (_of_run(record.get(column), 0) for column in ("correct", "predictions"))
        return super().question(record) | {"saved_score": saved_score("OpenCompass", right, read)}


class EvaluatorDetails(Layout):
    """The details that an evaluator writes. Newer versions list each value, once for each run."""

    title = "OpenCompass results"
    one_sample_per_row = False

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        self.notes.append(
            Note(
                f"{document.name} holds the answers as OpenCompass read them",
                "for the whole replies, score the file under predictions/",
            )
        )

    @classmethod
    def matches(cls, document: Document) -> bool:
        return "pred" in document.columns and not {"refr", "example_abbr"}.isdisjoint(document.columns)

    def read(self, record: Record) -> Iterator[Draft]:
        listed = "example_abbr" in record
        target, right = (
            record.get("refr", record.get("answer")),
            record.get("is_correct", record.get("correct")),
        )
        for run, read in enumerate(record["pred"] if listed else [record["pred"]]):
            yield read_replies("" if read is None else read)[0] | {  # Null is a reply with no answer.
                "id": record["example_abbr"] if listed else record.get("id"),
                "input": as_prompt(_of_run(record.get("prompt"), run) if listed else record.get("prompt")),
                "target": as_alternatives(_of_run(target, run) if listed else target),
                "saved_score": saved_score("OpenCompass", _of_run(right, run), read),
            }


def holds_likelihoods(document: Document) -> bool:
    """Whether the run ranked labels by perplexity.

    Such a run saves the likeliest label as its prediction, which no model wrote.
    """
    first = document.head[0]
    labels = first.get("origin_prediction") if isinstance(first.get("origin_prediction"), dict) else first
    return any(isinstance(value, dict) and "PPL" in value for value in (labels or {}).values())


def _of_run(value: Any, run: int) -> Any:
    return value[run] if isinstance(value, list) and value else value
