"""Our own results, to be scored again."""

from collections.abc import Iterator, Mapping

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, Layout, follow


class Results(Layout):
    title = "judge-service results"
    marks = frozenset({"format_version", "metrics", "sample"})
    plain_numbers = False
    lists_missing = True
    verbatim = True

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        if any(follow(row, "setup.judges") and not follow(row, "setup.no_images") for row in document.head):
            self.notes.append(
                "Results keep no images; if the judge needs them, give --dataset or the first file."
            )
        if any(follow(row, "setup.missing") for row in document.head):
            self.notes.append("Some questions had no output, so have no result; only --dataset counts them.")

    def read(self, record: Record) -> Iterator[Draft]:
        draft = record["sample"] | {"id": record["id"]}
        if record.get("missing"):
            draft["gap"] = ("missing", record.get("reason") or "the question has no output")
        elif record.get("kind") in ("bad_sample", "generation_failed") and not draft.get("output"):
            draft["gap"] = (record["kind"], str(record.get("reason")))
        yield draft
