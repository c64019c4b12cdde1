"""GAOKAO-Bench's results. `model_answer` is the benchmark's reading, and `score` the question's worth."""

from typing import ClassVar

from judge_service.readers.formats.document import Record
from judge_service.readers.layouts.base import Draft, broken, saved_score
from judge_service.readers.layouts.table import Table


class Gaokao(Table):
    title = "GAOKAO-Bench results"
    marks = frozenset({"standard_answer", "model_answer", "model_output"})
    fixed: ClassVar = {"output": "model_output", "target": "standard_answer"}
    left_out = frozenset({"model_answer", "analysis", "score"})

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        key, read = draft.get("target"), record.get("model_answer")
        if not isinstance(key, list):
            return draft
        if len(key) > 1:
            reason = f"the row holds {len(key)} questions with one reply; give each question a row"
            return draft | broken(reason)
        verdict = saved_score("GAOKAO-Bench", read == key, "".join(read or []) or None)
        return draft | {"target": key[0], "saved_score": verdict}
