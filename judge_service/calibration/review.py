"""A blind review of one run: the random draw, its labels, and the rubric's edits that come of them."""

import hashlib
import threading
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from judge_service.calibration.label_store import LabelRow, LabelStore
from judge_service.calibration.labelled_runs import Joined, LabelKey, LabelledRun, join_labels, output_hash
from judge_service.calibration.labels import LabelsFile, id_text
from judge_service.calibration.levels import placed
from judge_service.calibration.review_cards import Given, LabelQuestion, ReviewCard, Text, instructions_of
from judge_service.calibration.reviewed_rubric import ReviewedRubric, graders_of
from judge_service.errors import ConflictError, InputError, UnknownNameError
from judge_service.report.display import shorten, tidy
from judge_service.result import Result
from judge_service.rubric import parse_rubric
from judge_service.sample import Sample
from judge_service.web.run_images import RunImages

Use = Literal["example", "test"]


class Listed(BaseModel):
    """A sample in the review. `index` counts the run's results."""

    index: int
    id: str
    attempt: int
    state: Literal["unlabelled", "agrees", "disagrees"]
    picked: str | None  # It is `hand` if it stays out of the figures, or else how a rubric uses it.


class Shown(Listed):
    token: str  # It names what is shown, so that a label cannot land on another run's sample.
    texts: list[Text]
    questions: list[LabelQuestion]
    instructions: list[str]
    sees_images: bool
    output_side: str | None  # which text of a pair is the output, once it is labelled


class Labels(NamedTuple):
    """The labels file at one moment, read as `calibrate` reads it."""

    rows: list[LabelRow]
    joined: dict[LabelKey, Joined]
    agrees: dict[LabelKey, bool]
    own_rows: dict[tuple[str, int], list[dict[str, Any]]]  # by id and attempt


class Review:
    """Nothing that the judge said leaves this class until every question about the sample has its label.

    Args:
        results: The whole run.
        store: The labels file.
        rubrics: The run's rubric, or each file that could be it.
        size: How many samples to draw. A larger draw with the same seed begins with the smaller one.
        seed: Decides the draw, and which text of a pair comes first.
        images: The samples' images, which results do not keep.
        labeller: Who labels. The file's rows by others are kept, and not shown.

    Raises:
        InputError: If there is nothing to label, or the labels in the file do not fit the run.
    """

    def __init__(
        self,
        results: Sequence[Result],
        store: LabelStore,
        rubrics: Sequence[ReviewedRubric],
        size: int,
        seed: int,
        images: RunImages | None = None,
        labeller: str = "",
    ) -> None:
        self.results, self.store, self.rubrics, self.images = results, store, rubrics, images
        self.labeller, self._latest = tidy(labeller), [found.rubric for found in rubrics]
        graders = graders_of(results[0], rubrics[0] if rubrics else None)
        cards = (ReviewCard(result, graders, _hash(seed, "side", result)[0] % 2 == 1) for result in results)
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
        own = [row for row in rows if id_text(row[1].get("labeller")) == self.labeller]
        own_rows: dict[tuple[str, int], list[dict[str, Any]]] = {}
        file = LabelsFile((location, cells | {"picked": None}) for location, cells in own)
        for _, cells in own:
            own_rows.setdefault(_row_key(cells), []).append(cells)
        self._refuse_other_outputs(rows)
        if not any(id_text(cells.get("label")) for _, cells in own):
            return Labels(rows, {}, {}, own_rows)
        # Every label is shown, even that of a sample which the rubric holds.
        labelled = (_as_not_held(result) for id_ in file.ids for result in self._by_id.get(id_, ()))
        join_labels([run := LabelledRun("", labelled, file)], file, None)
        agrees = {key: label == score for key, (label, score) in placed([run])[0].items()}
        return Labels(rows, run.joined, agrees, own_rows)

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
        for question in questions:
            question.added = self._added(card, question.metric) if question.judged else None
        return Shown(
            **dict(self._listed(index, labels)),
            token=_token(card),
            texts=list(texts.values()),
            questions=questions,
            output_side="AB"[card.swapped] if is_pair else None,
            instructions=[text for grader in graders.values() if (text := instructions_of(grader))],
            sees_images=not card.result.setup.no_images
            and _may_have_images(card.result)
            and any(need.field == "images" for grader in graders.values() for need in grader.needs()),
        )

    def label(
        self,
        index: int,
        subject: str,
        value: Given | None,
        previous: Given | None,
        by_hand: bool,
        note: str | None = None,
    ) -> Shown:
        """Store a label and any note on it, or with None remove the label.

        Raises:
            ConflictError: The file no longer holds the `previous` label that the page showed.
        """
        card = self._card(index)
        with self.store.editing() as rows:
            labels = self.labels(rows)
            question = self._question(card, labels, subject)
            if question.label != previous:
                raise ConflictError("this was labelled elsewhere meanwhile, and that label was kept")
            own, result = labels.own_rows.get(_key(card.result), []), card.result
            is_new = not any(id_text(cells.get("label")) for cells in own)
            is_chosen = is_new and (by_hand or not (own or index in self.drawn))
            picked = _picked(own) or ("hand" if is_chosen else self._added(card, question.metric))
            cells = next((cells for cells in own if _is_about(cells, question)), None)
            if cells is None:
                cells = {"id": result.id, "attempt": result.attempt}
                rows.append((f"{self.store.path}:new", cells))
            cells |= {"metric": question.metric, "criterion": question.criterion or None, "picked": picked}
            cells["label"] = None if value is None else card.label_text(question, value)
            cells["output_hash"] = output_hash(result, subject)
            if self.labeller:
                cells["labeller"] = self.labeller
            if note is not None:
                cells["note"] = note.strip() or None
            was_shown = card.stage(question) < card.open_stage(self._questions(card, labels))
            # Taking a label back hides the judge's marks again, but they have been seen.
            was_shown |= any(id_text(row.get("revised")) for row in own) and any(row is cells for row in own)
            if was_shown and question.label != value:
                cells["revised"] = "yes"
            labels = self.labels(rows)  # What `calibrate` could not read is never written.
        return self.show(index, labels)

    def add_to_rubric(
        self, index: int, subject: str, use: Use, reason: str, file: str | None = None
    ) -> Shown:
        """Add a sample's labels for one metric to the rubric, or of several that could be it, to `file`."""
        editable = {str(found.source): found for found in self.rubrics if found.is_editable}
        if not editable:
            raise InputError("there is no rubric to add this to", "start the review with its file")
        if len(editable) > 1 and file not in editable:
            raise InputError(f"the run's rubric could be any of {', '.join(editable)}", "choose one")
        rubric, card = editable.get(file or "") or next(iter(editable.values())), self._card(index)
        with self._editing_rubric:
            with self.store.editing() as rows:
                labels = self.labels(rows)
                question = self._question(card, labels, subject)
                if question.judged is None:
                    raise InputError("this sample is not labelled yet", "answer each of its questions first")
                make = _worked_example if use == "example" else _test
                questions = self._questions(card, labels)
                text, read_as = rubric.with_item(*make(card, question, questions, reason or question.note))
                for cells in labels.own_rows[_key(card.result)]:
                    # A sample that was picked by hand must stay out of every run's figures.
                    cells["picked"] = "hand" if LabelsFile([("", cells)]).picked else use
            rubric.save(text, read_as)
            self._latest[self.rubrics.index(rubric)] = parse_rubric(text.removeprefix("\ufeff"))
        return self.show(index)

    def check_token(self, index: int, token: str) -> None:
        """Refuse a page that shows another sample, as one does after a restart on another run."""
        if index not in self.cards or token != _token(self.cards[index]):
            raise ConflictError(
                "the review was restarted on another run, so nothing was saved", "reload the page"
            )

    def finished_rows(self, labels: Labels) -> list[LabelRow]:
        """Return the rows, without those of samples whose figures would give the judge's marks away."""
        begun = [item for item in self.listed(labels) if item.state == "unlabelled"]
        hidden = {id(cells) for item in begun for cells in labels.own_rows.get((item.id, item.attempt), ())}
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

    def _added(self, card: ReviewCard, metric: str) -> Use | None:
        """How the rubric now holds this sample's marks on a metric, if it does."""
        sample = card.result.sample
        for rubric in self._latest:
            spec = rubric.metrics[metric].judge if metric in rubric.metrics else None
            for example in spec.worked_examples if spec else ():
                is_same_task = not example.input or tidy(example.input) == tidy(sample.input_text or "")
                if is_same_task and tidy(example.text) == tidy(card.graded_text(metric)):
                    return "example"
            for test in rubric.examples:
                if test.sample == _as_test(sample) and any(
                    key.partition(".")[0] == metric for key in test.expect
                ):
                    return "test"
        return None

    def _card(self, index: int) -> ReviewCard:
        if index not in self.cards:
            raise UnknownNameError("the run has no such sample to label", "reload the page")
        return self.cards[index]

    def _question(self, card: ReviewCard, labels: Labels, subject: str) -> LabelQuestion:
        if found := [question for question in self._questions(card, labels) if question.subject == subject]:
            return found[0]
        raise UnknownNameError("the sample has no such question", "reload the page")

    def _questions(self, card: ReviewCard, labels: Labels) -> list[LabelQuestion]:
        questions = card.questions()
        keys = [(*_key(card.result), question.subject, self.labeller) for question in questions]
        for question, key in zip(questions, keys, strict=True):
            if pair := labels.joined.get(key):
                question.label, question.note = card.label_of(question, pair), pair.note
        if None not in (question.label for question in questions):
            for question, key in zip(questions, keys, strict=True):
                question.judged = card.judged(question, labels.agrees[key])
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


def _as_not_held(result: Result) -> Result:
    return result.model_copy(update={"setup": result.setup.model_copy(update={"holds": []})})


def _may_have_images(result: Result) -> bool:
    """Results from before 0.3.0, which lack `holds`, do not say how many images their sample had."""
    return bool(result.images) or result.setup.holds is None


def _token(card: ReviewCard) -> str:
    shown = repr((_key(card.result), card.swapped, card.result.setup.rubric_hash, card.result.sample))
    return hashlib.sha256(shown.encode()).hexdigest()[:16]


def _row_key(cells: dict[str, Any]) -> tuple[str, int]:
    return id_text(cells.get("id")), int(id_text(cells.get("attempt")) or 0)


def _hash(seed: int, purpose: str, result: Result) -> bytes:
    """Unlike a shuffle, this does not depend on the results' order, or on which others failed."""
    return hashlib.sha256(repr((seed, purpose, *_key(result))).encode()).digest()


def _picked(rows: list[dict[str, Any]]) -> str | None:
    files = ((cells, LabelsFile([("", cells)])) for cells in rows)
    return next((id_text(cells["picked"]) for cells, file in files if file.picked or file.used), None)


def _is_about(cells: dict[str, Any], question: LabelQuestion) -> bool:
    name = ".".join(filter(None, (id_text(cells.get(key)) for key in ("metric", "criterion"))))
    return bool(name) and name in (question.subject, question.criterion)


def _worked_example(
    card: ReviewCard, asked: LabelQuestion, questions: list[LabelQuestion], reason: str
) -> tuple[list[str], dict[str, Any]]:
    if not asked.can_be_example:
        raise InputError("this question can have no worked example", "add it as a test")
    own = (question for question in questions if question.metric == asked.metric)
    labels = {question.criterion: question.label for question in own if question.label is not None}
    return ["metrics", asked.metric, "judge", "worked_examples"], card.worked_example(
        asked.metric, labels, reason
    )


def _as_test(sample: Sample) -> dict[str, Any]:
    return sample.model_dump(mode="json", exclude_defaults=True, exclude={"id", "saved_score"})


def _test(
    card: ReviewCard, asked: LabelQuestion, questions: list[LabelQuestion], reason: str
) -> tuple[list[str], dict[str, Any]]:
    result = card.result
    expect = {
        question.subject: float(f"{card.value_of(question, question.label):.4g}")
        for question in questions
        if question.metric == asked.metric and question.label is not None
    }
    return ["examples"], {
        "name": reason.strip() or f"reviewed sample {result.id}",
        "sample": _as_test(result.sample),
        "expect": expect,
    }
