"""The files of benchmarks whose replies have no single right answer: chats, agents, retrieval and pairs."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from judge_service.conversation import MAX_TURNS, TURN_MARK
from judge_service.readers.column_names import has_output_column
from judge_service.readers.file_rows import Document, Record
from judge_service.readers.layouts.cells import as_id, as_replies, as_target
from judge_service.readers.layouts.chat_replies import read_replies
from judge_service.readers.layouts.layout import Draft, Layout, saved_score, value_at
from judge_service.readers.layouts.plain_tables import Chat, QuestionTable, Table


class MtBenchAnswers(Layout):
    """Each turn is a sample, and each of `choices` an attempt. Arena-Hard 0.1 saves its answers so too."""

    title = "MT-Bench answers, with a sample for each turn"
    benchmark = "mt-bench"
    id_column = "question_id"
    one_sample_per_row = False

    @classmethod
    def matches(cls, document: Document) -> bool:
        turns = (value_at(record, "choices.0.turns") for record in document.head)
        return "question_id" in document.columns and any(turns)

    def read(self, record: Record) -> Iterator[Draft]:
        for choice in record["choices"]:
            replies = _turn_texts(choice["turns"])
            for number, reply in enumerate(replies, 1):
                draft = read_replies(None if reply == "$ERROR$" else reply)[0]  # FastChat saves a failure so.
                yield draft | {
                    "id": _turn_id(as_id(record["question_id"]), number),
                    "earlier_replies": replies[: number - 1],
                    "metadata": {"turn": number, "model": record.get("model_id")},
                }

    def complete(self, draft: Draft) -> None:
        """The dataset gives the user's turns, and the model's earlier replies go between them."""
        replies, turns = draft.pop("earlier_replies", None), draft.get("input")
        if replies and turns is None:
            draft["input"] = [{"role": "assistant", "content": reply} for reply in replies]
        elif replies and isinstance(turns, list) and len(turns) == len(replies) + 1:
            draft["input"] = [turns[0]]
            for reply, turn in zip(replies, turns[1:], strict=True):
                draft["input"] += [{"role": "assistant", "content": reply}, turn]


class MtBenchQuestions(QuestionTable):
    signature = frozenset({"question_id", "turns"})
    ignored_columns = frozenset({"turns", "reference"})

    def read(self, record: Record) -> Iterator[Draft]:
        question, turns = self.question(record), _turn_texts(record["turns"])
        references = record.get("reference") or []
        for number in range(1, len(turns) + 1):
            draft = question | {
                "id": _turn_id(question.get("id"), number),
                "input": [{"role": "user", "content": turn} for turn in turns[:number]],
                "metadata": question["metadata"] | {"turn": number},
            }
            if isinstance(references, list) and len(references) >= number:
                draft["target"] = as_target(references[number - 1])
            yield draft


def _turn_id(question_id: Any, number: int) -> Any:
    """A later turn has an id of its own, or it would count as another attempt at the first."""
    return question_id if number == 1 else f"{question_id}{TURN_MARK}{number}"


def _turn_texts(turns: Any) -> list[Any]:
    if not isinstance(turns, list) or not 0 < len(turns) <= MAX_TURNS:
        raise ValueError(f'"turns" is not a list of 1 to {MAX_TURNS} turns; correct or remove the row')
    return [turn["content"] if isinstance(turn, dict) else turn for turn in turns]


class ArenaHardAnswers(Chat):
    title = "Arena-Hard answers"
    benchmark = "arena-hard"
    ignored_columns = frozenset({"ans_id", "tstamp"})

    @classmethod
    def matches(cls, document: Document) -> bool:
        return {"uid", "ans_id"} <= set(document.columns) and super().matches(document)


class TauBench(Chat):
    """A run ends when the simulated user or a tool stops it. Its trials are attempts."""

    title = "tau-bench transcripts"
    any_ending = True

    @classmethod
    def matches(cls, document: Document) -> bool:
        return {"task_id", "reward", "traj"} <= set(document.columns) and super().matches(document)

    def question(self, record: Record) -> Draft:
        return super().question(record) | {"saved_score": saved_score("tau-bench", record.get("reward"))}


class Ragas(Table):
    """Before Ragas 0.2, `answer` is the model's. Later versions' names read as any table's do."""

    title = "a Ragas dataset"
    signature = frozenset({"question", "answer", "contexts"})
    fixed_columns: ClassVar = {"output": "answer"}

    @classmethod
    def matches(cls, document: Document) -> bool:
        return super().matches(document) and not has_output_column(document)


class Pairs(Table):
    """LLMBar's pairs. `label` names the better output, so it is no target for a judge to see."""

    signature = frozenset({"output_1", "output_2"})
    fixed_columns: ClassVar = {"output": "output_1"}
    ignored_columns = frozenset({"label"})

    def __init__(self, document: Document, mapping: Mapping[str, str]) -> None:
        super().__init__(document, mapping)
        self.baseline = "output_1" if self.found["output"] == "output_2" else "output_2"
        self.has_baselines = True
        self.title = f'pairs, with output "{self.found["output"]}" and baseline "{self.baseline}"'
        self.used -= {column for column in document.columns if column.lower() == "label"}

    @classmethod
    def matches(cls, document: Document) -> bool:
        """With a third output or no label, the columns may as well be attempts."""
        is_pair = "label" in map(str.lower, document.columns) and "output_3" not in document.columns
        return is_pair and super().matches(document) and not has_output_column(document)

    def question(self, record: Record) -> Draft:
        draft = super().question(record)
        baseline = value_at(record, self.baseline)
        draft["metadata"]["baseline"] = baseline if self.document.typed else as_replies(baseline)
        return draft


class HealthBench(Table):
    title = "HealthBench replies"
    signature = frozenset({"prompt_id", "rubrics"})
    fixed_columns: ClassVar = {"id": "prompt_id"}


class HealthBenchQuestions(QuestionTable, HealthBench):
    """HealthBench's own file, as a dataset."""


class IfEval(Table):
    title = "IFEval replies"
    signature = frozenset({"key", "instruction_id_list"})
    fixed_columns: ClassVar = {"id": "key"}


class IfEvalQuestions(QuestionTable, IfEval):
    """IFEval's `input_data.jsonl`, as a dataset. Its responses have no key, so they join by the prompt."""
