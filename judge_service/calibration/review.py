"""A blind review of one run: the random draw, its labels, and the rubric's edits that come of them."""

import hashlib
import threading
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from judge_service.calibration.label_store import LabelRow, LabelStore
from judge_service.calibration.labelled_runs import LabelKey, LabelledRun, join_labels, output_hash
from judge_service.calibration.labels import LabelsFile, id_text
from judge_service.calibration.review_cards import PLACES, Card, LabelQuestion, Text
from judge_service.calibration.reviewed_rubric import ReviewedRubric, graders_of
from judge_service.errors import ConflictError, InputError, UnknownNameError
from judge_service.report.display import shorten, tidy
from judge_service.result import Result
from judge_service.sample import Sample
from judge_service.web.run_images import RunImages

Use = Literal["example", "test"]


class Listed(BaseModel):
    """A sample in the review. `index` counts the run's results."""

    index: int
    id: str
    attempt: int
    state: Literal["unlabelled", "agrees", "disagrees"]
    picked: str | None  # why it stays out of the figures


class Shown(Listed):
    texts: list[Text]
    questions: list[LabelQuestion]
    instructions: list[str]
    sees_images: bool
    output_side: str | None  # which text of a pair is the output, once it is labelled


class Labels(NamedTuple):
    """The labels file at one moment, read as `calibrate` reads it."""

    rows: list[LabelRow]
    values: dict[LabelKey, float]
    own_rows: dict[tuple[str, int], list[dict[str, Any]]]  # by id and attempt


class Review:
    """Nothing that the judge said leaves this class until every question about the sample has its label.

    Args:
        results: The whole run.
        store: The labels file.
        rubric: The run's rubric, if it was found.
        size: How many samples to draw. A larger draw with the same seed begins with the smaller one.
        seed: Decides the draw, and which text of a pair comes first.
        images: The samples' images, which results do not keep.

    Raises:
        InputError: If there is nothing to label, or the labels in the file do not fit the run.
    """

    def __init__(
        self,
        results: Sequence[Result],
        store: LabelStore,
        rubric: ReviewedRubric | None,
        size: int,
        seed: int,
        images: RunImages | None = None,
    ) -> None:
        self.results, self.store, self.rubric, self.images = results, store, rubric, images
        graders = graders_of(results[0], rubric)
        cards = (Card(result, graders, _hash(seed, "side", result)[0] % 2 == 1) for result in results)
        self.cards = {index: card for index, card in enumerate(cards) if card.questions()}
        if not self.cards:
            raise InputError("no result has a mark to check", "see why with `judge-service report`")
        self._indexes = {_key(card.result): index for index, card in self.cards.items()}
        if len(self._indexes) < len(self.cards):
            raise InputError("several results have the same id and attempt", "give the results of one run")
        self.drawn = sorted(self.cards, key=lambda index: _hash(seed, "draw", results[index]))[:size]
        self._by_id: dict[str, list[Result]] = {}
        for result in results:
            self._by_id.setdefault(id_text(result.id), []).append(result)
        self._editing_rubric = threading.Lock()
        self.labels()

    def labels(self, rows: list[LabelRow] | None = None) -> Labels:
        rows = self.store.read() if rows is None else rows
        own_rows: dict[tuple[str, int], list[dict[str, Any]]] = {}
        file = LabelsFile((location, cells | {"picked": None}) for location, cells in rows)
        for _, cells in rows:
            own_rows.setdefault(_row_key(cells), []).append(cells)
        if not any(id_text(cells.get("label")) for _, cells in rows):
            return Labels(rows, {}, own_rows)
        run = LabelledRun("", (each for id_ in file.ids for each in self._by_id.get(id_, ())), file)
        self._refuse_other_outputs(rows)
        join_labels([run], file, None)
        return Labels(rows, {key: round(each.label, PLACES) for key, each in run.joined.items()}, own_rows)

    def find(self, id_: str, attempt: int) -> int:
        if (index := self._indexes.get((id_text(id_), attempt))) is None:
            raise UnknownNameError(f'no result with marks has the id "{id_[:80]}" and the attempt {attempt}')
        return index

    def listed(self, labels: Labels) -> list[Listed]:
        """Return the draw, and then any other samples that have labels."""
        others = (self._indexes[key] for key in labels.own_rows if key in self._indexes)
        return [self._listed(index, labels) for index in dict.fromkeys([*self.drawn, *others])]

    def show(self, index: int, labels: Labels | None = None) -> Shown:
        labels, card = labels or self.labels(), self._card(index)
        questions = self._questions(card, labels)
        stage = card.open_stage(questions)
        questions = [question for question in questions if card.stage(question) <= stage]
        # Any other question would show which text of the pair is the output.
        if pairs := [
            question for question in questions if question.kind == "pair" and question.label is None
        ]:
            questions = pairs[:1]
        graders = {question.metric: card.graders[question.metric] for question in questions}
        texts = {(text.title, text.text): text for name in graders for text in card.texts(name)}
        is_pair = any(question.kind == "pair" and question.judged for question in questions)
        return Shown(
            **dict(self._listed(index, labels)),
            texts=list(texts.values()),
            questions=questions,
            output_side="AB"[card.swapped] if is_pair else None,
            instructions=[
                text for grader in graders.values() if (text := getattr(grader, "instructions", None))
            ],
            sees_images=not card.result.setup.no_images
            and any(need.field == "images" for grader in graders.values() for need in grader.needs()),
        )

    def label(self, index: int, subject: str, value: float, previous: float | None, by_hand: bool) -> Shown:
        """Store a label, unless the file no longer holds the `previous` one that the page showed."""
        card = self._card(index)
        with self.store.editing() as rows:
            labels = self.labels(rows)
            question = self._question(card, labels, subject)
            if question.label not in (previous, value):
                raise ConflictError("this was labelled elsewhere meanwhile, and that label was kept")
            own, result = labels.own_rows.get(_key(card.result), []), card.result
            is_new = not any(id_text(each.get("label")) for each in own)
            is_chosen = is_new and (by_hand or not (own or index in self.drawn))
            picked = _picked(own) or self._use_of(card) or ("hand" if is_chosen else None)
            cells = next((each for each in own if _is_about(each, question)), None)
            if cells is None:
                cells = {"id": result.id, "attempt": result.attempt}
                rows.append((f"{self.store.path}:new", cells))
            cells |= {"metric": question.metric, "criterion": question.criterion or None}
            cells |= {"label": card.label_text(question, value), "picked": picked}
            cells["output_hash"] = output_hash(result, subject)
            was_shown = card.stage(question) < card.open_stage(self._questions(card, labels))
            if was_shown and question.label != value:
                cells["revised"] = "yes"
            labels = self.labels(rows)  # What `calibrate` could not read is never written.
        return self.show(index, labels)

    def add_to_rubric(self, index: int, subject: str, use: Use, reason: str) -> Shown:
        """Add a sample's labels for one metric to the rubric, and keep the sample out of the figures."""
        if self.rubric is None or not self.rubric.is_editable:
            raise InputError("there is no rubric to add this to", "start the review with its file")
        card = self._card(index)
        with self._editing_rubric:
            with self.store.editing() as rows:
                labels = self.labels(rows)
                question = self._question(card, labels, subject)
                if question.judged is None:
                    raise InputError("this sample is not labelled yet", "answer each of its questions first")
                make = _worked_example if use == "example" else _test
                edited = self.rubric.with_item(*make(card, question, self._questions(card, labels), reason))
                for cells in labels.own_rows[_key(card.result)]:
                    cells["picked"] = use
            # In this order, a crash cannot leave a sample in the figures that the judge has been shown.
            self.rubric.save(*edited)
        return self.show(index)

    def finished_rows(self, labels: Labels) -> list[LabelRow]:
        """Return the rows, without those of samples whose figures would give the judge's marks away."""
        begun = [each for each in self.listed(labels) if each.state == "unlabelled"]
        hidden = {id(cells) for each in begun for cells in labels.own_rows.get((each.id, each.attempt), ())}
        return [row for row in labels.rows if id(row[1]) not in hidden]

    def _refuse_other_outputs(self, rows: list[LabelRow]) -> None:
        """Their samples would look unlabelled, and a new label would replace the other run's."""
        for location, cells in rows:
            index, hashed = self._indexes.get(_row_key(cells)), id_text(cells.get("output_hash"))
            if index is None or not hashed:
                continue
            result = self.results[index]
            if hashed != output_hash(result, id_text(cells.get("metric"))):
                raise InputError(
                    f'{location}: id "{shorten(result.id)}" was labelled for another output than this one',
                    "give {labels} a new file",
                )

    def _use_of(self, card: Card) -> Use | None:
        """Whether the rubric holds this sample already, as it may when the labels go to a new file."""
        rubric, sample = self.rubric and self.rubric.rubric, card.result.sample
        for name, grader in card.graders.items():
            latest = rubric.metrics[name].spec if rubric and name in rubric.metrics else grader
            for example in getattr(latest, "worked_examples", ()):
                is_same_task = not example.input or tidy(example.input) == tidy(sample.input_text or "")
                if is_same_task and tidy(example.text) == tidy(card.graded_text(name)):
                    return "example"
        tested = (example.sample for example in rubric.examples) if rubric else ()
        return "test" if _as_test(sample) in tested else None

    def _card(self, index: int) -> Card:
        if index not in self.cards:
            raise UnknownNameError("the run has no such sample to label", "reload the page")
        return self.cards[index]

    def _question(self, card: Card, labels: Labels, subject: str) -> LabelQuestion:
        if found := [question for question in self._questions(card, labels) if question.subject == subject]:
            return found[0]
        raise UnknownNameError("the sample has no such question", "reload the page")

    def _questions(self, card: Card, labels: Labels) -> list[LabelQuestion]:
        questions = card.questions()
        for each in questions:
            if (value := labels.values.get((*_key(card.result), each.subject))) is not None:
                each.label = card.as_shown(each, value)
        if None not in (question.label for question in questions):
            for each in questions:
                each.judged = card.judged(each, each.label or 0)
        return questions

    def _listed(self, index: int, labels: Labels) -> Listed:
        card = self.cards[index]
        id_, attempt = key = _key(card.result)
        judged = [question.judged.agrees for question in self._questions(card, labels) if question.judged]
        return Listed(
            index=index,
            id=id_,
            attempt=attempt,
            state="unlabelled" if not judged else "agrees" if all(judged) else "disagrees",
            picked=_picked(labels.own_rows.get(key, [])),
        )


def _key(result: Result) -> tuple[str, int]:
    return id_text(result.id), result.attempt


def _row_key(cells: dict[str, Any]) -> tuple[str, int]:
    return id_text(cells.get("id")), int(id_text(cells.get("attempt")) or 0)


def _hash(seed: int, purpose: str, result: Result) -> bytes:
    """Unlike a shuffle, this does not depend on the results' order, or on which others failed."""
    return hashlib.sha256(repr((seed, purpose, *_key(result))).encode()).digest()


def _picked(rows: list[dict[str, Any]]) -> str | None:
    return next((id_text(cells["picked"]) for cells in rows if LabelsFile([("", cells)]).picked), None)


def _is_about(cells: dict[str, Any], question: LabelQuestion) -> bool:
    name = ".".join(filter(None, (id_text(cells.get(key)) for key in ("metric", "criterion"))))
    return bool(name) and name in (question.subject, question.criterion)


def _worked_example(
    card: Card, asked: LabelQuestion, questions: list[LabelQuestion], reason: str
) -> tuple[list[str], dict[str, Any]]:
    if not asked.can_be_example:
        raise InputError("only a criterion of the rubric can have a worked example", "add it as a test")
    grader, sample = card.graders[asked.metric], card.result.sample
    marks: dict[str, float | str] = {}
    for question in questions:
        if question.metric == asked.metric and question.can_be_example and question.label is not None:
            mark = round(question.label * question.top, 6)
            level = question.kind == "levels" and question.options[round(question.top - mark)].title
            marks[question.criterion] = level or (int(mark) if mark % 1 == 0 else mark)
    field = grader.traits.reviews or "output"
    sees_input = field != "transcript" and any(need.field == "input" for need in grader.needs())
    example = {
        "input": sample.input_text if sees_input else None,
        "text": card.graded_text(asked.metric),
        "reason": reason.strip() or "These are the right marks for this text.",
        "marks": marks,
    }
    path = ["metrics", asked.metric, card.result.setup.metrics[asked.metric].grader, "worked_examples"]
    return path, {key: value for key, value in example.items() if value}


def _as_test(sample: Sample) -> dict[str, Any]:
    return sample.model_dump(mode="json", exclude_defaults=True, exclude={"id", "saved_score"})


def _test(
    card: Card, asked: LabelQuestion, questions: list[LabelQuestion], reason: str
) -> tuple[list[str], dict[str, Any]]:
    result = card.result
    expect = {
        question.subject: float(f"{card.as_shown(question, question.label):.4g}")
        for question in questions
        if question.metric == asked.metric and question.label is not None
    }
    return ["examples"], {
        "name": reason.strip() or f"reviewed sample {result.id}",
        "sample": _as_test(result.sample),
        "expect": expect,
    }
