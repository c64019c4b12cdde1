"""OpenCompass's predictions, and the details in its results."""

from typing import ClassVar

from judge_service.readers.formats.document import Record
from judge_service.readers.layouts.base import Draft, saved_score
from judge_service.readers.layouts.table import Table


class Predictions(Table):
    title = "OpenCompass predictions"
    marks = frozenset({"origin_prompt", "prediction"})
    fixed: ClassVar = {"input": "origin_prompt", "output": "prediction", "target": "gold"}


class Details(Table):
    title = "OpenCompass results"
    marks = frozenset({"origin_prediction", "predictions", "references"})
    fixed: ClassVar = {"output": "origin_prediction", "target": "references"}
    left_out = frozenset({"predictions", "correct"})

    def question(self, record: Record) -> Draft:
        verdict = saved_score("OpenCompass", record.get("correct"), record.get("predictions"))
        return super().question(record) | {"saved_score": verdict}
