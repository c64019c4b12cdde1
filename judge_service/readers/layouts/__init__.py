"""Records to samples. Each layout is known by its columns; the first that matches is taken."""

import re
from collections.abc import Mapping

from judge_service.errors import InputError
from judge_service.readers.formats.document import Document
from judge_service.readers.layouts import evalscope, evalscope_0, opencompass
from judge_service.readers.layouts.base import NO_TEXT, Layout
from judge_service.readers.layouts.chat import Chat
from judge_service.readers.layouts.gaokao import Gaokao
from judge_service.readers.layouts.general365 import General365Responses, General365Results
from judge_service.readers.layouts.inspect_log import InspectLog
from judge_service.readers.layouts.kina import KinaResults
from judge_service.readers.layouts.lm_eval import LmEval
from judge_service.readers.layouts.lmms_eval import LmmsEval
from judge_service.readers.layouts.mia_bench import MiaInstructions, MiaResponses
from judge_service.readers.layouts.mmlu_pro import MmluPro
from judge_service.readers.layouts.openai_batch import BatchInput, BatchOutput
from judge_service.readers.layouts.questions import Questions
from judge_service.readers.layouts.results import Results
from judge_service.readers.layouts.samples import Samples
from judge_service.readers.layouts.table import Table
from judge_service.readers.layouts.turkish import Submission
from judge_service.readers.names import NAMES, fold

_OUTPUTS: tuple[type[Layout], ...] = (
    Results,
    InspectLog,
    evalscope.Reviews,
    evalscope.Predictions,
    evalscope_0.Answers,
    LmmsEval,
    LmEval,
    BatchOutput,
    opencompass.Predictions,
    opencompass.Details,
    opencompass.Readings,
    MmluPro,
    Gaokao,
    KinaResults,
    Submission,
    General365Results,
    General365Responses,
    MiaResponses,
    evalscope.RepeatedSamples,
    Samples,
    Chat,
    Table,
)
_QUESTIONS = (MiaInstructions, BatchInput, Questions)
_LIKE_AN_OUTPUT = re.compile("respon|output|pred|complet|generat|reply|text|.answer")


def find_layout(document: Document, mapping: Mapping[str, str], has_dataset: bool) -> Layout:
    if opencompass.holds_likelihoods(document):
        raise InputError(f"{document.name} holds {NO_TEXT}")
    kind = next(kind for kind in _OUTPUTS if kind.matches(document))
    if "output" in mapping and kind in (Samples, Chat, MiaResponses):
        kind = Table
    if kind is Table and "output" not in mapping and (column := _answer_as_output(document, has_dataset)):
        mapping = {"output": column, **mapping}
    layout = kind(document, mapping)
    if isinstance(layout, Table) and "output" not in layout.found:
        raise InputError(
            f"{document.name} has no column of outputs among {document.listed()}; "
            "name it with --map output=COLUMN"
        )
    return layout


def find_questions(document: Document, mapping: Mapping[str, str]) -> Questions:
    return next(kind for kind in _QUESTIONS if kind.matches(document))(document, mapping)


def _answer_as_output(document: Document, has_dataset: bool) -> str | None:
    """`answer` is the model's only where the target is elsewhere, and no other column could be."""
    names = {fold(column): column for column in document.columns}
    target, sure_target, answer = NAMES["target"][:3]
    others = names.keys() - target - sure_target
    if others & NAMES["output"][0] or any(map(_LIKE_AN_OUTPUT.search, others - {"context"})):
        return None
    if not has_dataset and others == names.keys():
        return None
    return next((column for name, column in names.items() if name in answer), None)
