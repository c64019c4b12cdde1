"""The files that single benchmarks publish. Each is a table with some columns fixed or ignored."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from judge_service.readers.column_names import FIELD_NAMES, normalize_name
from judge_service.readers.file_rows import Document, Note, Record
from judge_service.readers.layouts.cells import groups_of, options_of
from judge_service.readers.layouts.chat_replies import read_replies
from judge_service.readers.layouts.layout import Draft, bad_sample, failed_generation, saved_score, value_at
from judge_service.readers.layouts.plain_tables import QuestionTable, Table

_MMLU_PRO_OUTPUTS = (
    "model_outputs",
    "generated_text",
    "response",
    "rationale",
)  # Each of its scripts uses another.


class MmluPro(Table):
    """`pred` is the answer as the publisher read it, and never the output."""

    title = "MMLU-Pro outputs"
    signature = frozenset({"question_id", "options", "answer", "answer_index", "pred"})
    ignored_columns = frozenset({"pred", "cot_content", "answer_index", *_MMLU_PRO_OUTPUTS})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        self.outputs = (
            [] if "output" in mapping else [name for name in _MMLU_PRO_OUTPUTS if name in document.columns]
        )
        super().__init__(document, {"output": self.outputs[0], **mapping} if self.outputs else mapping)

    @classmethod
    def matches(cls, document: Document) -> bool:
        return cls.signature <= set(document.columns)

    def names(self, path: Path) -> tuple[str | None, str | None]:
        found = re.match(r"model_outputs_(.+)_(\d+)-?shots?\b", path.name)
        return (found[1], "mmlu-pro") if found else (None, None)

    def output(self, record: Record) -> Any:
        for name in self.outputs:
            if name in record:
                return record[name]
        return super().output(record)

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        read = record.get("pred") or None
        draft["saved_score"] = saved_score(
            "MMLU-Pro", read is not None and read == record.get("answer"), read
        )
        return draft


class Gaokao(Table):
    """`model_answer` is the answer as the benchmark read it, and `score` is the question's worth."""

    title = "GAOKAO-Bench results"
    signature = frozenset({"standard_answer", "model_answer", "model_output"})
    fixed_columns: ClassVar = {"output": "model_output", "target": "standard_answer"}
    ignored_columns = frozenset({"model_answer", "analysis", "score"})

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        key, read = draft.get("target"), record.get("model_answer")
        if not isinstance(key, list):
            return draft
        if len(key) > 1:
            reason = f"the row holds {len(key)} questions with one reply; give each question a row"
            return draft | bad_sample(reason)
        verdict = saved_score("GAOKAO-Bench", read == key, "".join(read or []) or None)
        return draft | {"target": key[0], "saved_score": verdict}


class MathVista(Table):
    """`extraction` and `prediction` are the answer as the authors read it, and never the output."""

    title = "MathVista results"
    signature = frozenset({"pid", "query", "response"})
    fixed_columns: ClassVar = {"id": "pid", "input": "query", "output": "response", "target": "answer"}
    ignored_columns = frozenset({"id", "extraction", "prediction"})
    ambiguous_numbers = False

    def question(self, record: Record) -> Draft:
        verdict = saved_score("MathVista", record.get("true_false"), record.get("prediction"))
        return super().question(record) | {"saved_score": verdict}


class ReasoningGym(Table):
    """Each completion is an attempt, with its own score. The `best_` columns repeat the best of them."""

    title = "Reasoning Gym results"
    signature = frozenset({"question", "expected_answer", "best_full_model_response", "best_score"})
    fixed_columns: ClassVar = {"output": "completions"}
    ignored_columns = frozenset({"completions", "best_full_model_response", "best_model_answer"})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        best = {} if "completions" in document.columns else {"output": "best_full_model_response"}
        super().__init__(document, {**best, **mapping})

    def replies(self, record: Record) -> list[Draft]:
        if self.found["output"] == "completions":
            scored = [
                (completion["full_model_response"], completion.get("score"))
                for completion in record["completions"]
            ]
        elif self.found["output"].startswith("best_"):
            scored = [(self.output(record), record.get("best_score"))]
        else:
            return super().replies(record)
        return [
            read_replies(reply)[0] | {"saved_score": saved_score("Reasoning Gym", score)}
            for reply, score in scored or [(None, None)]
        ]


class KinaResults(Table):
    """Several responses a question, each with its thinking apart.

    A resumed run asks again where a response has no content, and adds the new row to the file.
    """

    title = "KINA results"
    signature = frozenset({"id", "responses"})
    fixed_columns: ClassVar = {"output": "responses"}
    ignored_columns = frozenset({"request"})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        self.replaced: Counter[str] = Counter()  # Each id's unfinished rows that a later row replaces.
        unfinished: set[str] = set()
        for _, row in document.rows():
            if isinstance(row, dict):
                if (id := str(row.get("id"))) in unfinished:
                    self.replaced[id] += 1
                    unfinished.remove(id)
                if _is_unfinished(row):
                    unfinished.add(id)
        if self.replaced:
            self.notes.append(Note(f"Unfinished rows that a resumed run replaced: {self.replaced.total():,}"))

    @classmethod
    def matches(cls, document: Document) -> bool:
        firsts = (value_at(record, "responses.0") for record in document.head)
        return super().matches(document) and any(isinstance(one, dict) and "content" in one for one in firsts)

    def start(self) -> None:
        self.replaced = self.replaced.copy()

    def read(self, record: Record) -> Iterator[Draft]:
        if self.replaced[id := str(record.get("id"))] and _is_unfinished(record):
            self.replaced[id] -= 1
        else:
            yield from super().read(record)

    def question(self, record: Record) -> Draft:
        """The authors' `metadata` is the dataset's row, with the discipline as `category`."""
        draft, row = super().question(record), record.get("metadata")
        if not isinstance(row, dict) or "ground_truth" not in row:
            return draft
        own = {"input": row.get("question"), "choices": options_of(row), "target": row["ground_truth"]}
        return own | draft | {"metadata": {"discipline": row.get("category")} | groups_of(row)}


def _is_unfinished(record: Record) -> bool:
    responses = record.get("responses")
    return isinstance(responses, list) and any(
        isinstance(response, dict) and response.get("content") is None for response in responses
    )


class TurkishSubmission(Table):
    """The Turkish benchmark's rubric is strict, so an answer is passed on as it is."""

    title = "a submission of predicted answers"
    signature = frozenset({"predicted_answer"})
    verbatim = True

    @classmethod
    def matches(cls, document: Document) -> bool:
        outputs = FIELD_NAMES["output"][0].intersection(map(normalize_name, document.columns))
        return super().matches(document) and len(outputs) == 1

    def question(self, record: Record) -> Draft:
        """An error is left out of the mean, so an odd value in an optional field must not cause one."""
        draft = super().question(record)
        reasoning = draft.get("reasoning")
        if isinstance(reasoning, list) and all(isinstance(step, str) for step in reasoning):
            reasoning = "\n".join(reasoning)
        return draft | {
            "reasoning": _as_text(reasoning) or None,
            "finish_reason": _as_text(draft.get("finish_reason")) or None,
            "images": [image for image in draft.get("images", []) if isinstance(image, str)],
        }

    def replies(self, record: Record) -> list[Draft]:
        return [{"output": _as_text(self.output(record))}]


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value if value and not value.isspace() else ""
    return json.dumps(value, ensure_ascii=False, default=str)


class General365Results(Table):
    title = "General365 results"
    signature = frozenset({"id", "category", "ground_truth", "model_output"})


class General365Responses(Table):
    title = "General365 responses"
    signature = frozenset({"question_id", "model_response"})

    @classmethod
    def matches(cls, document: Document) -> bool:
        return set(document.columns) == cls.signature


class MiaResponses(Table):
    """They join MIA-Bench's instructions by the image's URL."""

    title = "MIA-Bench responses"
    fixed_columns: ClassVar = {"output": "text", "id": "question_id"}
    ignored_columns = frozenset({"url", "answer_id"})

    @classmethod
    def matches(cls, document: Document) -> bool:
        names = set(map(normalize_name, document.columns))
        if "prompt" not in names and len(names) > 2:  # Then `text` may well be the question.
            return False
        return (
            "text" in names and bool(names & {"url", "questionid"}) and not names & FIELD_NAMES["output"][0]
        )

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        return draft | {"id": value_at(record, "url") or draft.get("id")}

    def may_repeat_ids(self) -> bool:
        return True

    def replies(self, record: Record) -> list[Draft]:
        if self.output(record) == "error":
            return [failed_generation('its text is "error"')]
        return super().replies(record)


class MiaInstructions(QuestionTable):
    signature = frozenset({"image", "instruction", "components"})
    fixed_columns: ClassVar = {"id": "image", "images": "image", "input": "instruction"}
    ignored_columns = frozenset({"num_of_component", "image_name"})

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        draft["metadata"]["instruction"] = draft.get("input")
        return draft
