"""What a reviewer is shown of one result, and the questions that they answer about it."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil, inf
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from judge_service.calibration.labelled_runs import Joined
from judge_service.errors import GradingError, InputError
from judge_service.graders.base import Grader
from judge_service.graders.fields import field_text, reviewed_text, shown_texts
from judge_service.graders.versus import compared_text, other_reply
from judge_service.judge.criterion import Criterion
from judge_service.result import CriterionResult, Result
from judge_service.sample import Sample
from judge_service.web.card import counts_part, text_part

MAX_LISTED_MARK = 9  # Up to here, each mark has a key of its own.
PLACES = 9  # Values are rounded, so that a third equals a third however it was worked out.

# A label's value on its question's scale. Where marks have names and no order it is the name, since two of
# them may have the same value.
Given = float | str


class Option(BaseModel):
    title: str
    value: Given
    meaning: str | None = None


class Judged(BaseModel):
    """What the run gave. `value` is on the question's scale."""

    value: float
    words: str
    reason: str
    agrees: bool


class LabelQuestion(BaseModel):
    """One thing to label: by an option, or where its kind is `marks`, by any mark from `bottom` to `top`."""

    subject: str  # `METRIC` or `METRIC.criterion`
    kind: Literal["levels", "marks", "pair"]
    title: str
    ask: str
    options: list[Option]
    bottom: float = 0
    top: float = 1
    warning: str | None = None  # It says so where a high mark is bad.
    note: str = ""
    added: Literal["example", "test"] | None = None  # How the rubric holds this sample's marks on its metric.
    label: Given | None = None
    judged: Judged | None = None
    can_be_example: bool = False

    @property
    def metric(self) -> str:
        return self.subject.partition(".")[0]

    @property
    def criterion(self) -> str:
        return self.subject.partition(".")[2]

    def option_at(self, value: float) -> Option | None:
        for option in self.options:
            if not isinstance(option.value, str) and abs(option.value - value) < 1e-6:
                return option
        return None


class Text(BaseModel):
    field: str
    title: str
    text: str
    role: Literal["context", "graded", "pair"]


class ReviewCard(NamedTuple):
    """One result under review. With `swapped`, a pair shows the other text first and the output second."""

    result: Result
    graders: Mapping[str, Grader]
    swapped: bool

    def questions(self) -> list[LabelQuestion]:
        """Return its questions, with no label and nothing of the judge's."""
        return [question for name in self.graders for question in self._questions_of(name)]

    def _questions_of(self, name: str) -> Iterator[LabelQuestion]:
        grader, metric = self.graders[name], self.result.metrics[name]
        if metric.status != "scored" or self.result.missing:
            return
        title = self.result.setup.metrics[name].title or name
        if grader.traits.against:
            options = _options({"A is better": None, "A tie": None, "B is better": None})
            (criterion,) = grader.questions().values()
            # With a prompt of the rubric's own, our default question is never sent to the judge.
            is_unasked = _has_own_prompt(grader) and not getattr(grader, "ask", None)
            ask = "Which reply does the prompt above call better?" if is_unasked else criterion.ask
            yield LabelQuestion(subject=name, kind="pair", title=title, ask=ask, options=options)
            return  # Its criteria are the two orders in which the judge was asked.
        if grader.traits.checks_answer:
            ask, options = "Does the reply give the reference answer?", _options({"yes": None, "no": None})
            yield LabelQuestion(subject=name, kind="levels", title=title, ask=ask, options=options)
        for key, marked in (metric.criteria or {}).items():
            question = _criterion_question(
                f"{name}.{key}", _criterion(grader, key, marked, self.result.sample)
            )
            can_be_example = key in grader.questions() and not _has_own_prompt(grader)
            yield question.model_copy(update={"can_be_example": can_be_example})

    def stage(self, question: LabelQuestion) -> int:
        """Count the metrics under review that had to be 1 before this question's metric was graded."""
        setups, stage = self.result.setup.metrics, 0
        name = setups[question.metric].requires
        while name in setups:
            stage += name in self.graders
            name = setups[name].requires
        return stage

    def open_stage(self, questions: Sequence[LabelQuestion]) -> float:
        """Return the first stage that lacks a label. That a later one exists gives away the judge's mark."""
        return min((self.stage(question) for question in questions if question.label is None), default=inf)

    def texts(self, metric: str) -> list[Text]:
        """Return the question, all else that the judge saw, and the text or the pair under review."""
        sample, grader = self.result.sample, self.graders[metric]
        graded, against = grader.traits.reviews or "output", grader.traits.against
        apart = {
            graded,
            against,
            *(("input", "output") if graded == "transcript" else ()),
        }
        # Metadata with a meaning of its own holds criteria, which the questions show.
        shown = [
            need.field for need in grader.needs() if not (need.meaning and need.field.startswith("metadata."))
        ]
        names = [name for name in ("input", *shown) if name not in apart and field_text(sample, name)]
        found = [
            _text(name, text, "context") for name, text in shown_texts(sample, names, readable=True).items()
        ]
        if against is None:
            found.append(_text(graded, self.graded_text(metric), "graded"))
            if "counts" in getattr(grader, "show", ()):
                counts = counts_part(self.graded_text(metric))
                found.append(
                    Text(field="counts", title=counts["title"], text=counts["pieces"][0], role="context")
                )
            return found
        replies = (sample, other_reply(sample, against))[:: -1 if self.swapped else 1]
        pair = [compared_text(reply, getattr(grader, "thinking", False)) for reply in replies]
        return found + [
            Text(field=side, title=side, text=text, role="pair")
            for side, text in zip("AB", pair, strict=True)
        ]

    def graded_text(self, metric: str) -> str:
        grader = self.graders[metric]
        thinking = getattr(grader, "thinking", False)
        return reviewed_text(self.result.sample, grader.traits.reviews or "output", thinking, readable=True)

    def as_shown(self, question: LabelQuestion, value: float) -> float:
        """Turn a stored value into one on the question's scale, or back again."""
        return 1 - value if question.kind == "pair" and self.swapped else value

    def label_of(self, question: LabelQuestion, pair: Joined) -> Given:
        """Return a stored label as the page shows it. A number gets a name if just one mark has its value."""
        named = self._unordered_marks(question)
        names = [name for name, value in named.items() if abs(value - pair.label) < 1e-6]
        if name := pair.label_name or (names[0] if len(names) == 1 else None):
            return name
        return round(self.as_shown(question, pair.label), PLACES)

    def value_of(self, question: LabelQuestion, label: Given) -> float:
        """Return the value of a label that the page shows, as a result holds it."""
        return (
            self._unordered_marks(question)[label]
            if isinstance(label, str)
            else self.as_shown(question, label)
        )

    def _unordered_marks(self, question: LabelQuestion) -> Mapping[str, float]:
        marked = (self.result.metrics[question.metric].criteria or {}).get(question.criterion)
        return (marked and marked.level_values) or {}

    def judged(self, question: LabelQuestion, agrees: bool) -> Judged:
        """Return what the run gave, on the question's scale as it is shown."""
        metric = self.result.metrics[question.metric]
        criteria = metric.criteria or {}
        value = criteria[question.criterion].value if question.criterion else metric.value or 0
        pair = Joined(0, value, self.result, question.subject)
        reason = pair.reason
        if question.kind == "pair" and not metric.reason:
            # The output came first in the first order.
            orders = zip("BA" if self.swapped else "AB", criteria.values(), strict=False)
            reason = "\n".join(f"With {side} as Reply 1: {order.reason}" for side, order in sorted(orders))
        value = self.as_shown(question, value)
        if name := pair.judged.name:
            words = name
        elif option := question.option_at(value):
            words = option.title
        elif question.kind == "pair":
            words = f"leans to {'A' if value > 0.5 else 'B'}"
        else:
            words = f"{value * question.top:.3g} of {question.top:g}"
        return Judged(value=value, words=words, reason=metric.reason or reason, agrees=agrees)

    def worked_example(self, metric: str, labels: Mapping[str, Given], reason: str) -> dict[str, Any]:
        """The sample as a worked example, with all that the judge sees. `labels` are by criterion."""
        marks = {
            name: mark
            for name, criterion in self.graders[metric].questions().items()
            if name in labels and (mark := _example_mark(criterion, labels[name])) is not None
        }
        seen = {need.field for need in self.graders[metric].needs()}
        shown = {
            text.field: text.text
            for text in self.texts(metric)
            if text.role == "context" and text.field in seen
        }
        example = {
            "input": shown.pop("input", None),
            "shown": shown,
            "text": self.graded_text(metric),
            "reason": reason.strip() or "These are the right marks for this text.",
            "marks": marks,
        }
        return {key: value for key, value in example.items() if value}

    def label_text(self, question: LabelQuestion, value: Given) -> str:
        """Return a label as the file holds it, in words that `calibrate` can read only one way.

        Raises:
            InputError: If the value is none of the question's options.
        """
        named = self._unordered_marks(question)
        if isinstance(value, str):
            if value not in named:
                raise InputError(f'"{value[:80]}" is no mark of {question.subject}', "reload the page")
            return value
        option = question.option_at(value)
        is_in_range = question.kind == "marks" and value * question.top >= question.bottom - 1e-6
        # A label that was written by hand may give a value and no name, and a note or an undo saves it again.
        if not (option or is_in_range or value in named.values()):
            raise InputError(f"{value:g} is not on the scale of {question.subject}", "reload the page")
        if question.kind == "pair":
            return f"{self.as_shown(question, value):g}"
        marked = (self.result.metrics[question.metric].criteria or {}).get(question.criterion)
        # Results of 0.1.0 do not list their levels.
        is_named = (marked and marked.named_marks) or [option.title for option in question.options] == [
            "yes",
            "no",
        ]
        return option.title if option and is_named else f"{value * question.top:g} of {question.top:g}"


def _has_own_prompt(grader: Grader) -> bool:
    return getattr(grader, "prompt", None) is not None


def _example_mark(criterion: Criterion, label: Given) -> float | str | None:
    """A label as a rubric writes it. It is None for a value that several named marks have."""
    if isinstance(label, str):
        return label
    if not (values := criterion.level_values):
        mark = round(label * criterion.top, 6)
        return int(mark) if mark % 1 == 0 else mark
    nearest = min(values.values(), key=lambda value: abs(value - label))
    names = [name for name, value in values.items() if value == nearest]
    return names[0] if len(names) == 1 else None


def _criterion(grader: Grader, key: str, marked: CriterionResult, sample: Sample) -> Criterion:
    try:
        criterion = grader.questions(sample).get(key)
    except GradingError:
        criterion = None
    if criterion is None or (1 if criterion.values else criterion.top) != marked.max:
        raise InputError(
            f'the criterion "{key}" has been removed or rescaled since the run',
            "give {rubric} the rubric as it was, or score again",
        )
    return criterion


def _criterion_question(subject: str, criterion: Criterion) -> LabelQuestion:
    top, ask = criterion.top, criterion.ask or "Which mark does the prompt above call for?"
    if names := criterion.level_names:
        meanings = criterion.levels if isinstance(criterion.levels, dict) else {}
        options = [
            Option(
                title=name,
                value=name if criterion.values else round(value, PLACES),
                meaning=meanings.get(name),
            )
            for name, value in criterion.level_values.items()
        ]
    elif 1 < top <= MAX_LISTED_MARK and top % 1 == 0 and all(mark % 1 == 0 for mark in criterion.anchors):
        marks = range(ceil(criterion.min), int(top) + 1)
        options = [
            Option(title=str(mark), value=round(mark / top, PLACES), meaning=criterion.anchors.get(mark))
            for mark in marks
        ]
    else:
        options = []
        ask += "".join(f"\n{mark:g}: {meaning}" for mark, meaning in criterion.anchors.items())
    title = criterion.title or subject.partition(".")[2].replace("_", " ")
    warning = "Lower is better." if criterion.lower_is_better else None
    if criterion.weight < 0:
        warning = "This is a penalty: a yes, or a high mark, means that the reply has the fault."
    kind: Literal["levels", "marks"] = "levels" if names else "marks"
    return LabelQuestion(
        subject=subject,
        kind=kind,
        title=title,
        ask=ask,
        options=options,
        bottom=criterion.min,
        top=top,
        warning=warning,
    )


def _options(meanings: Mapping[str, str | None]) -> list[Option]:
    """From the highest to the lowest, in even steps."""
    return [
        Option(title=name, value=round(1 - index / (len(meanings) - 1), PLACES), meaning=meaning)
        for index, (name, meaning) in enumerate(meanings.items())
    ]


def _text(field: str, text: str, role: Literal["context", "graded"]) -> Text:
    return Text(field=field, title=text_part(field, text)["title"], text=text, role=role)


def instructions_of(grader: Grader) -> str | None:
    """Return what the judge is told beside the questions: the rubric's own prompt, or its instructions."""
    if prompt := getattr(grader, "prompt", None):
        return f"{prompt.system or ''}\n\n{prompt.user}".strip()
    return getattr(grader, "instructions", None)
