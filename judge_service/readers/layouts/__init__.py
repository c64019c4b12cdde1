"""Records to samples. Each layout is recognised by its columns, and the first that matches is taken."""

import re
from collections.abc import Mapping

from judge_service.errors import InputError
from judge_service.readers.column_names import FIELD_NAMES, map_hint, normalize_name
from judge_service.readers.file_rows import Document
from judge_service.readers.layouts import (
    baselines,
    batch_apis,
    benchmarks,
    evalscope,
    lm_eval,
    logs,
    open_ended,
    opencompass,
)
from judge_service.readers.layouts.extracts import refuse_extract
from judge_service.readers.layouts.inspect_log import InspectLog
from judge_service.readers.layouts.layout import NO_TEXT, Layout
from judge_service.readers.layouts.own_files import Results, Samples, Traces
from judge_service.readers.layouts.plain_tables import Chat, QuestionTable, Table

_OUTPUTS: tuple[type[Layout], ...] = (
    Traces,
    Results,
    InspectLog,
    evalscope.Reviews,
    evalscope.Predictions,
    evalscope.EarlyAnswers,
    lm_eval.LmmsEval,
    lm_eval.LmEval,
    lm_eval.Lighteval,
    batch_apis.OpenAiBatchOutput,
    batch_apis.AnthropicBatchOutput,
    batch_apis.GeminiBatchOutput,
    logs.Responses,
    logs.VerlDump,
    opencompass.Predictions,
    opencompass.Details,
    opencompass.EvaluatorDetails,
    benchmarks.MmluPro,
    benchmarks.Gaokao,
    benchmarks.MathVista,
    benchmarks.ReasoningGym,
    benchmarks.KinaResults,
    benchmarks.TurkishSubmission,
    benchmarks.General365Results,
    benchmarks.General365Responses,
    benchmarks.MiaResponses,
    open_ended.MtBenchAnswers,
    open_ended.ArenaHardAnswers,
    open_ended.TauBench,
    open_ended.Ragas,
    open_ended.Pairs,
    baselines.Preferences,
    open_ended.HealthBench,
    open_ended.IfEval,
    evalscope.RepeatedSamples,
    Samples,
    Chat,
    Table,
)
_QUESTIONS: tuple[type[QuestionTable], ...] = (
    benchmarks.MiaInstructions,
    batch_apis.BatchInput,
    open_ended.MtBenchQuestions,
    open_ended.HealthBenchQuestions,
    open_ended.IfEvalQuestions,
    QuestionTable,
)
_LIKE_AN_OUTPUT = re.compile("respon|output|pred|complet|generat|reply|text|.answer")


def find_layout(document: Document, mapping: Mapping[str, str], has_dataset: bool) -> Layout:
    """The layout of a file of outputs, or an `InputError` if it holds none."""
    if opencompass.holds_likelihoods(document):
        raise InputError(f"{document.name} holds {NO_TEXT}")
    kind = next(kind for kind in _OUTPUTS if kind.matches(document))
    if "output" in mapping and (kind in (Samples, benchmarks.MiaResponses) or issubclass(kind, Chat)):
        kind = Table
    is_guessed = kind is Table and "output" not in mapping
    if is_guessed and (column := _answer_as_output(document, has_dataset)):
        mapping = {"output": column, **mapping}
    layout = kind(document, mapping)
    if isinstance(layout, Table) and "output" not in layout.found:
        if len(paths := _reply_paths(document)) > 1:
            raise InputError(f"{document.name} holds several replies in a row", map_hint("output", paths))
        raise InputError(
            f"{document.name} has no column of outputs among {document.listed()}",
            "name it with {map=output=COLUMN}",
        )
    if is_guessed and isinstance(layout, Table):
        refuse_extract(layout, mapping)
    elif kind is Samples:
        refuse_extract(Table(document, mapping), mapping)
    if (baseline := mapping.get("metadata.baseline")) and isinstance(layout, Table | Samples):
        output = layout.found["output"] if isinstance(layout, Table) else "output"
        baselines.refuse_same_baseline(document, output, baseline)
    return layout


def find_questions(document: Document, mapping: Mapping[str, str]) -> QuestionTable:
    """The layout of a dataset."""
    return next(kind for kind in _QUESTIONS if kind.matches(document))(document, mapping)


def _reply_paths(document: Document) -> list[str]:
    """Where a row holds the replies of several models: under each one's name, or together in `answers`."""
    paths = []
    for column, value in document.head[0].items():
        for key, text in value.items() if isinstance(value, dict) else ():
            if isinstance(text, str) and (column == "answers" or key == "solution" or _is_output(key)):
                paths.append(f"{column}.{key}"[:100])
    return paths[:8]


def _is_output(name: str) -> bool:
    return normalize_name(name) in FIELD_NAMES["output"][0]


def _answer_as_output(document: Document, has_dataset: bool) -> str | None:
    """`answer` is the model's only where the target is elsewhere, and no other column could be."""
    names = {normalize_name(column): column for column in document.columns}
    target, sure_target, answer = FIELD_NAMES["target"][:3]
    others = names.keys() - target - sure_target
    if others & FIELD_NAMES["output"][0] or any(map(_LIKE_AN_OUTPUT.search, others - {"context"})):
        return None
    if not has_dataset and others == names.keys():
        return None
    column = next((column for name, column in names.items() if name in answer), None)
    return None if isinstance(document.head[0].get(column or ""), dict) and _reply_paths(document) else column
