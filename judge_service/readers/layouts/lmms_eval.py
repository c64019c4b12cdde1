"""The samples that lmms-eval logs."""

from collections.abc import Iterator, Mapping

from judge_service.errors import InputError
from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import NO_TEXT, Draft, Layout, saved_score
from judge_service.readers.layouts.cells import as_target
from judge_service.readers.layouts.dataset_row import groups_of, options_of
from judge_service.readers.layouts.lm_eval import is_likelihood, prompt_in
from judge_service.readers.layouts.replies import read_replies

_SCORES = ("exact_match", "accuracy", "acc", "score")


class LmmsEval(Layout):
    title = "lmms-eval samples"
    marks = frozenset({"doc_id", "filtered_resps"})
    id_column = "doc_id"
    one_a_row = False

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
        value = next((scores[key] for scores in (record, verdict) for key in _SCORES if key in scores), None)
        groups = {key: item for key, item in verdict.items() if key != "score"}
        # `resps` is left out where the filter changed nothing.
        replies = read_replies(record.get("resps") or record["filtered_resps"])
        for reply in replies:
            yield reply | {
                "id": record["doc_id"],
                "input": prompt_in(record.get("input") or record.get("arguments")),
                "choices": options_of(doc),
                "target": as_target(record.get("target")),
                "images": [name for name in record.get("input_media") or [] if isinstance(name, str)],
                "metadata": groups_of(doc | groups),
                "saved_score": saved_score("lmms-eval", value) if len(replies) == 1 else None,
            }
