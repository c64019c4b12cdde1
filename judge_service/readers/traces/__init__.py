"""Traces to records. `otel` and `langfuse` read spans, and `trace` makes one sample of each trace's."""

from collections.abc import Iterator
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


def with_traces_as_rows(document: Document) -> Document:
    """If a document holds spans, return one that has a row for each trace. Return any other as it is.

    Raises:
        InputError: If none of its traces is about a model.
    """
    if not any(otel.holds_spans(record) or langfuse.holds_spans(record) for record in document.head[:5]):
        return document
    traces: dict[str, dict[str, Span]] = {}
    broken: list[Row] = []
    # A download from Langfuse has its trace beside the list of observations.
    beside = [(document.name, document.wrapper)] if langfuse.holds_spans(document.wrapper) else []
    for location, record in chain(document.rows(), beside):
        try:
            if isinstance(record, BadRow):
                broken.append((location, record))
                continue
            for span in _spans(record):
                _merge(traces.setdefault(span.trace, {}), span)
        except WRONG_SHAPE as error:
            broken.append((location, BadRow(str(error) if "; " in str(error) else _MISSHAPEN)))
    rows = [
        (f"{document.name}: trace {id_[:40]}", row) for id_ in list(traces) if (row := _row(traces.pop(id_)))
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
