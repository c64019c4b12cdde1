"""Traces to records. `otel` and `langfuse` read spans, and `trace` makes one sample of each trace's."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from judge_service.errors import InputError
from judge_service.readers.file_rows import WRONG_SHAPE, BadRow, Document, Note, Record, Row
from judge_service.readers.layouts.layout import bad_sample
from judge_service.readers.layouts.own_files import Traces
from judge_service.readers.traces import langfuse, otel
from judge_service.readers.traces.span import Span
from judge_service.readers.traces.trace import Trace

_MISSHAPEN = "a span is not shaped as its convention says; correct or remove it"


def holds_spans(document: Document) -> bool:
    return any(otel.holds_spans(record) or langfuse.holds_spans(record) for record in document.head[:5])


def with_traces_as_rows(document: Document, more: Iterable[Document] = ()) -> Document:
    """If a document holds spans, return one that has a row for each trace. Return any other as it is.

    Args:
        document: Any file.
        more: The other files of the same log.

    Raises:
        InputError: If none of its traces is about a model.
    """
    if not holds_spans(document):
        return document
    traces: dict[str, dict[str, Span]] = {}
    broken: list[Row] = []
    names: dict[str, str] = {}  # The file in which each trace begins.
    rows_of_parts = ((part.name, row) for part in chain([document], more) for row in _records(part))
    for name, (location, record) in rows_of_parts:
        try:
            if isinstance(record, BadRow):
                broken.append((location, record))
                continue
            for span in _spans(record):
                _merge(traces.setdefault(span.trace, {}), span)
                names.setdefault(span.trace, name)
        except WRONG_SHAPE as error:
            broken.append((location, BadRow(str(error) if "; " in str(error) else _MISSHAPEN)))
    rows = [
        (f"{names[id_]}: trace {id_[:40]}", row) for id_ in list(traces) if (row := _row(traces.pop(id_)))
    ]
    if not rows:
        raise InputError(
            f"{broken[0][0]}: {_MISSHAPEN}"
            if broken
            else f"{document.name} holds no trace of a call to a model",
            "give spans in the GenAI or the OpenInference convention",
        )
    if broken:
        document.add_note(Note("Some spans cannot be read, so their traces may lack steps"))
    rows += broken
    return replace(
        document, format=Traces.format, typed=True, rows=lambda: iter(rows), count=lambda: len(rows)
    )


def span_ids(document: Document) -> set[tuple[str, str]]:
    """Each span's trace and id. A span that cannot be read is passed over here, and reported later."""
    ids: set[tuple[str, str]] = set()
    for _, record in _records(document):
        if not isinstance(record, BadRow):
            with suppress(*WRONG_SHAPE):
                ids.update((span.trace, span.id) for span in _spans(record))
    return ids


def _records(document: Document) -> Iterator[Row]:
    yield from document.rows()
    # A download from Langfuse has its trace beside the list of observations.
    if langfuse.holds_spans(document.wrapper):
        yield document.name, document.wrapper


def _spans(record: Record) -> Iterator[Span]:
    return langfuse.read_spans(record) if langfuse.holds_spans(record) else otel.read_spans(record)


def _merge(spans: dict[str, Span], span: Span) -> None:
    """Add a span to its trace, where one that was exported twice counts once.

    A message that was logged apart from its span has no `setting`. It is added to the span with its id.
    """
    if (known := spans.setdefault(span.id, span)) is span or (known.setting and span.setting):
        return
    whole = spans[span.id] = span if span.setting else known
    for side in ("input", "output"):
        parts = [part for part in (getattr(known, side), getattr(span, side)) if isinstance(part, list)]
        setattr(whole, side, list(chain(*parts)) or getattr(whole, side))


def _row(spans: dict[str, Span]) -> Record | BadRow | None:
    try:
        trace = Trace(list(spans.values()))
        return trace.draft() if trace.is_about_a_model else None
    except WRONG_SHAPE:
        return {"id": next(iter(spans.values())).trace} | bad_sample(_MISSHAPEN)
