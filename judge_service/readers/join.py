"""`--dataset`: giving each output its question and target."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from judge_service.errors import InputError
from judge_service.readers.drafts import Drafts, Placed, read_drafts
from judge_service.readers.layouts.base import Draft, broken
from judge_service.readers.layouts.questions import Questions

Key = Callable[[int, Draft], str | None]

_EXAMPLES = 5


class Join:
    """Rows are joined by id. Without ids: by the question's text, else by position."""

    def __init__(self, outputs: Drafts, name: str, layout: Questions, mapping: Mapping[str, str]) -> None:
        self.outputs, self.layout = outputs, layout
        self.name, self.dataset = name, layout.document.name
        self.notes = list(layout.document.notes)
        rows = list(read_drafts(layout, mapping))
        for place, _, draft in rows:
            if "gap" in draft:
                raise InputError(f"{place}: {draft['gap'][1]}")
        self.key = self._choose_key(rows)
        self.questions = self._index(rows)
        self._match()

    def __call__(self) -> Iterator[Placed]:
        for place, index, draft in self.outputs():
            if found := self.questions.get(key := self.key(index, draft) or ""):
                # An id spelt in a second way must not pass for another question.
                yield place, index, _merge(draft, found[2], self.answered[key])
            elif "gap" in draft:
                yield place, index, draft
            else:
                what = "the row has no id" if draft.get("id") is None else "its id is not in the dataset"
                yield place, index, draft | broken(f"{what}; give it an id from {self.dataset}")
        missing = {"gap": ("missing", f"{self.name} has no output for this question")}
        for place, index, question in self.unanswered:
            yield place, index, question | missing

    def _choose_key(self, questions: list[Placed]) -> Key:
        def on_both_sides(key: Key) -> bool:
            return all(any(key(*row[1:]) for row in side) for side in (questions, self.outputs()))

        if on_both_sides(_by_id):
            spelt, numbers = ({key(*row[1:]) for row in questions} for key in (_by_id, _by_number))
            return _by_number if len(numbers) == len(spelt) else _by_id
        if on_both_sides(_by_text):
            texts = {_by_text(*row[1:]) for row in questions}
            if len(texts) == len(questions) and any(_by_text(*row[1:]) in texts for row in self.outputs()):
                self.notes.append(
                    "Outputs were joined to the dataset by the question's text, for want of ids."
                )
                return _by_text
        sides = [{_by_position(*row[1:]) for row in side} for side in (questions, self.outputs())]
        # Ids on one side must be in order, or the rows have been shuffled.
        ids = [str(draft["id"]) for _, _, draft in self.outputs() if draft.get("id") is not None]
        if sides[0] != sides[1] or ids != sorted(ids, key=lambda id: (len(id), id)):
            raise InputError(
                f"{self.name} and {self.dataset} do not both have ids, and their rows do not line up; "
                "name the ids with --map id=COLUMN or --map dataset.id=COLUMN"
            )
        self.notes.append("Outputs were joined to the dataset by position, for want of ids; check the order.")
        return _by_position

    def _index(self, rows: list[Placed]) -> dict[str, Placed]:
        questions: dict[str, Placed] = {}
        for row in rows:
            place, index, draft = row
            if (key := self.key(index, draft)) is None:
                raise InputError(f"{place}: the question has no id; give it one")
            first_place, _, first = questions.setdefault(key, row)
            if first != draft:
                raise InputError(
                    f'{place}: the id "{key[:80]}" is also at {first_place}; '
                    "give each question its own, or name another column with --map dataset.id=COLUMN"
                )
        return questions

    def _match(self) -> None:
        """Count what does not join, before any work."""
        self.answered: dict[str | None, object] = {}  # the id of each question's first output
        strangers: list[str] = []
        self._unknown = self.total = 0
        for _, index, draft in self.outputs():
            self.total += 1
            if (key := self.key(index, draft)) in self.questions:
                self.answered.setdefault(key, draft.get("id"))
            elif key is not None:
                self._unknown += 1
                if len(strangers) <= _EXAMPLES:
                    strangers.append(key)
        if not self.answered:
            raise InputError(
                f"no id in {self.name} ({_some(strangers)}) is in {self.dataset} ({_some(self.questions)}); "
                "check the dataset, or name the ids with --map id=COLUMN or --map dataset.id=COLUMN"
            )
        missing = [key for key in self.questions if key not in self.answered]
        self.unanswered = [self.questions[key] for key in missing]
        self.total += len(missing)
        self._note(strangers, missing)

    def _note(self, strangers: list[str], missing: list[str]) -> None:
        if strangers:
            what = "output has an id that is" if self._unknown == 1 else "outputs have ids that are"
            self.notes.append(f"{self._unknown:,} {what} not in {self.dataset}: {_some(strangers)}.")
        if missing:
            what = "question" if len(missing) == 1 else "questions"
            self.notes.append(f"No output for {len(missing):,} {what} in {self.dataset}: {_some(missing)}.")
        if strangers and missing and sorted(strangers + missing) == ["0", str(len(self.questions))]:
            self.notes.append("The ids may be off by one: check that both files count from the same number.")


def _by_id(index: int, draft: Draft) -> str | None:
    """7, "7" and "7.0" are one id."""
    if (id := draft.get("id")) is None:
        return None
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", str(id)).strip())


def _by_number(index: int, draft: Draft) -> str | None:
    """A spreadsheet makes 007 into 7."""
    id = _by_id(index, draft)
    return id.lstrip("0") or "0" if id and id.isdecimal() else id


def _by_text(index: int, draft: Draft) -> str | None:
    text = draft.get("input")
    return " ".join(unicodedata.normalize("NFC", text).split()) if isinstance(text, str) else None


def _by_position(index: int, draft: Draft) -> str | None:
    return str(index)


def _merge(output: Draft, question: Draft, id: object) -> Draft:
    """The dataset has the last word, so that a submission cannot bring its own key or category."""
    merged = output | {field: value for field, value in question.items() if value not in (None, [])}
    if id is not None:
        merged["id"] = id
    own = output.get("metadata")
    merged["metadata"] = (own if isinstance(own, dict) else {}) | question["metadata"]
    return merged


def _some(keys: Iterable[str]) -> str:
    shown = [key[:80] for key in islice(keys, _EXAMPLES + 1)]
    return ", ".join(shown[:_EXAMPLES]) + (", …" if len(shown) > _EXAMPLES else "")
