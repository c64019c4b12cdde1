"""Our own samples, passed on as they are."""

from collections.abc import Iterator

from judge_service.readers.formats.document import Document, Record
from judge_service.readers.layouts.base import Draft, Layout
from judge_service.readers.layouts.cells import as_id
from judge_service.readers.layouts.columns import option_columns
from judge_service.readers.names import NAMES, fold


class Samples(Layout):
    title = "samples"
    plain_numbers = False

    @classmethod
    def matches(cls, document: Document) -> bool:
        """Not if a column of another name stands for a field: that is a table."""
        columns = document.columns
        others = {fold(column) for column in columns if column not in NAMES}
        open_fields = [field for field in NAMES if field == "output" or field not in columns]
        return (
            document.typed
            and any(isinstance(record.get("output"), str) for record in document.head)
            and not any(others & rank for field in open_fields for rank in NAMES[field])
            and not ("choices" in open_fields and option_columns(columns))
            and not any(_has_labelled_options(record) for record in document.head)
            and "error" not in columns
        )

    def read(self, record: Record) -> Iterator[Draft]:
        draft = record | {"id": as_id(record.get(self.id_column))}
        if "gap" in draft:  # the user's own key, which a draft has another use for
            draft["metadata"] = {"gap": draft.pop("gap")} | draft.get("metadata", {})
        yield draft


def _has_labelled_options(record: Record) -> bool:
    choices = record.get("choices")
    return isinstance(choices, dict) or (
        isinstance(choices, list) and any(isinstance(o, dict) for o in choices)
    )
