"""Joining outputs to a dataset, which gives each its question and target."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from itertools import islice
from string import ascii_uppercase

from judge_service.errors import InputError
from judge_service.questions import (
    Answered,
    Evidence,
    MatchBy,
    QuestionIndex,
    SharedId,
    Wording,
    all_fields,
    are_several_models,
    options_of,
    restarting_subject,
    with_subjects,
)
from judge_service.readers.drafts import DRAFTS, Drafts, Located, read_drafts
from judge_service.readers.file_rows import MAX_EXPANSION, Document, Note, repeat_budget
from judge_service.readers.layouts.layout import Draft, bad_sample
from judge_service.readers.layouts.plain_tables import QuestionTable
from judge_service.result import Dataset
from judge_service.sample import MODEL_NAMES, model_in

Key = Callable[[int, Draft], str | None]

_EXAMPLES = 5
_BY_POSITION = Note("Outputs were joined to the dataset by position, as there are no ids", "check the order")
_NAME_THE_IDS = "name the ids with {map=id=COLUMN} or {map=dataset.id=COLUMN}"


class Join:
    """Outputs with their questions. Calling it starts a pass, which ends with the unanswered questions.

    Rows join by id. Without ids they join by the question's text, or else by position. Where the outputs' own
    questions show that the ids or the order are wrong, they join by those questions.
    """

    def __init__(
        self,
        outputs: Drafts,
        document: Document,
        layout: QuestionTable,
        mapping: Mapping[str, str],
        match_by: MatchBy | None = None,
    ) -> None:
        self.outputs, self.layout = outputs, layout
        self.name, self.dataset = document.name, layout.document.name
        rows = list(read_drafts(layout, mapping))
        self.notes = list(layout.document.notes)
        for location, _, draft in rows:
            if "gap" in draft:
                raise InputError(f"{location}: {draft['gap'][1]}")
        if not match_by:
            rows = self._with_subjects(rows)
        self._match_by = match_by
        self._by_question = match_by == "question"
        # Ids that the user has set aside need not be unique, so the dataset's rows are known by position.
        self.key = _by_position if self._by_question else self._choose_key(rows)
        self.questions = self._index(rows)
        if self.key is not _by_text and match_by != "id":
            self._check_questions()
        if self.key is _by_position:
            self.notes.append(_BY_POSITION)
        self._match(repeat_budget(document.size + layout.document.size))

    @property
    def has_attempts(self) -> bool:
        """Whether several outputs may have one id."""
        return self._by_question or self.total > len(self.questions)

    @property
    def identity(self) -> Dataset:
        digest = sha256()
        for _, _, draft in self.questions.values():
            digest.update(ascii([str(draft.get(field)) for field in ("id", "input", "target")]).encode())
        return Dataset(hash=digest.hexdigest()[:16], questions=len(self.questions))

    def __call__(self) -> Iterator[Located]:
        for location, index, draft in self.outputs():
            if found := self.questions.get(key := self.key(index, draft) or ""):
                # An id spelt in a second way must not pass for another question.
                merged = _merge(draft, found[2], self.answered[key])
                if self._has_models:  # The dataset's `model` may be a car's, or that of its own replies.
                    merged = _with_model(merged, _model_of(draft))
                yield location, index, merged
            elif "gap" in draft:
                yield location, index, draft | {"id": None} if self._by_question else draft
            elif self.key is _by_text or self._by_question:
                stray = bad_sample(f"its question is not in the dataset; copy it from {self.dataset}")
                yield location, index, draft | stray | ({"id": None} if self._by_question else {})
            else:
                what = "the row has no id" if draft.get("id") is None else "its id is not in the dataset"
                yield location, index, draft | bad_sample(f"{what}; give it an id from {self.dataset}")
        missing = {"gap": ("missing", f"{self.name} has no output for this question")}
        for location, index, question in self.unanswered:
            yield location, index, question | missing

    def _with_subjects(self, rows: list[Located]) -> list[Located]:
        """Where ids start again with each subject, it takes both to name a question."""
        outputs = self.outputs
        subject = restarting_subject([row[2] for row in rows], lambda: (row[2] for row in outputs()))
        if subject is None:
            return rows
        self.outputs = partial(with_subjects, outputs, DRAFTS, subject)
        self.notes.append(Note(f'Ids start again with each "{subject}", so its value was put before each id'))
        return list(with_subjects(partial(iter, rows), DRAFTS, subject))

    def _choose_key(self, questions: list[Located]) -> Key:
        def on_both_sides(key: Key) -> bool:
            return all(any(key(*row[1:]) for row in side) for side in (questions, self.outputs()))

        if on_both_sides(_by_id):
            as_written, numbers = ({key(*row[1:]) for row in questions} for key in (_by_id, _by_number))
            return _by_number if len(numbers) == len(as_written) else _by_id
        if on_both_sides(_by_text):
            texts = {_by_text(*row[1:]) for row in questions}
            if len(texts) == len(questions) and any(_by_text(*row[1:]) in texts for row in self.outputs()):
                self.notes.append(
                    Note("Outputs were joined to the dataset by the question's text, as there are no ids")
                )
                return _by_text
        sides = [{_by_position(*row[1:]) for row in side} for side in (questions, self.outputs())]
        # Ids on one side must be in order, or the rows have been shuffled.
        ids = [str(draft["id"]) for _, _, draft in self.outputs() if draft.get("id") is not None]
        if sides[0] != sides[1] or ids != sorted(ids, key=lambda id: (len(id), id)):
            raise InputError(
                f"{self.name} and {self.dataset} do not both have ids, and their rows do not line up",
                _NAME_THE_IDS,
            )
        return _by_position

    def _check_questions(self) -> None:
        """Join by the questions instead, if those that the outputs bring contradict the dataset's."""
        if not self._by_question and not any(self._brings_other_words(*row[1:]) for row in self.outputs()):
            return
        given_key = self.key
        wordings = {key: Wording.of(draft) for key, (_, _, draft) in self.questions.items()}
        questions = QuestionIndex(wordings)

        def shared(index: int, draft: Draft) -> SharedId | None:
            key = given_key(index, draft)
            return SharedId(key, key, wordings[key], Wording.of(draft)) if key in wordings else None

        pairs = (shared(index, draft) for _, index, draft in self.outputs() if _has_question(draft))
        evidence = Evidence(filter(None, pairs), questions, "dataset")
        finding = evidence.weigh()
        if self._by_question:
            self.key = lambda _, draft: questions.find(Wording.of(draft))
            if not any(self.key(index, draft) for _, index, draft in self.outputs()):
                raise InputError(f"no question in {self.name} is in {self.dataset}", "check the dataset")
            return
        if finding.verdict == "presumed" and finding.example:
            problem = f"Outputs were joined to the dataset by id alone, though {finding.example.describe()}"
            self.notes.append(Note(problem, "check that these are one question in other words"))
        if finding.verdict in ("same", "presumed") or finding.example is None:
            return
        found = sum(questions.find(pair.other) is not None for pair in evidence.differing)
        if finding.verdict == "unsettled" or not (evidence.most_agree or 2 * found > len(evidence.differing)):
            raise finding.refusal(f"{self.name} and {self.dataset} do not agree on their questions")

        def by_question(index: int, draft: Draft) -> str | None:
            key, pair = questions.find(Wording.of(draft)), shared(index, draft)
            if pair is None:
                return key
            agrees = not evidence.differs(pair)
            if evidence.most_agree:
                is_other = pair.first.has_other_target(pair.other) or evidence.is_unrelated(pair)
                is_sound = agrees or (key is None and not is_other)
            else:  # The text of its id may be in the prompt only as a worked example.
                is_sound = agrees and key is None and bool(pair.other.text)
            return given_key(index, draft) if is_sound else key

        self.key, self._by_question = by_question, True
        why = finding.example.describe()
        self.notes.append(Note(f"Outputs were joined to the dataset by their questions, since {why}"))

    def _brings_other_words(self, index: int, draft: Draft) -> bool:
        """Most outputs bring no question, or the dataset's to the letter, and then need no weighing."""
        if not _has_question(draft) or (found := self.questions.get(self.key(index, draft) or "")) is None:
            return False
        return any(
            draft.get(field) not in (None, found[2].get(field)) for field in ("input", "target", "choices")
        )

    def _index(self, rows: list[Located]) -> dict[str, Located]:
        questions: dict[str, Located] = {}
        for row in rows:
            location, index, draft = row
            if (key := self.key(index, draft)) is None:
                raise InputError(f"{location}: the question has no id", "give it one")
            first_location, _, first = questions.setdefault(key, row)
            if first != draft:
                raise InputError(
                    f'{location}: the id "{key[:80]}" is also at {first_location}',
                    "give each question its own, name another column with {map=dataset.id=COLUMN}, "
                    "or set the ids aside with {match_by=question}",
                )
        return questions

    def _match(self, budget: int) -> None:
        """Count the outputs and questions that do not join, before any row is scored."""
        self.answered: dict[str | None, object] = {}  # The id of each question's first output.
        unknown_ids: list[str] = []
        attempts: Counter[str | None] = Counter()
        by_model: defaultdict[str, Answered] = defaultdict(Answered)
        self._unknown = self.total = 0
        for _, index, draft in self.outputs():
            self.total += 1
            if (key := self.key(index, draft)) is not None and key in self.questions:
                self.answered.setdefault(key, self._id_of(key) if self._by_question else draft.get("id"))
                attempts[key] += 1
                if model := _model_of(draft):
                    by_model[model].add(key, {})
            elif key is not None:
                self._unknown += 1
                if len(unknown_ids) <= _EXAMPLES:
                    unknown_ids.append(key)
        if not self.answered:
            ours, theirs = _examples(unknown_ids), _examples(self.questions)
            raise InputError(
                f"no id in {self.name} ({ours}) is in {self.dataset} ({theirs})",
                f"check the dataset, or {_NAME_THE_IDS}",
            )
        repeated = (
            len(repr(row[2])) * (attempts[key] - 1)
            for key, row in self.questions.items()
            if attempts[key] > 1
        )
        if sum(repeated) > budget:
            raise InputError(
                f"the attempts in {self.name} would store their questions in over {MAX_EXPANSION} times the "
                "size of the two files, which is the limit",
                "shorten the questions, or give fewer attempts",
            )
        missing = [key for key in self.questions if key not in self.answered]
        self.unanswered = [self.questions[key] for key in missing]
        self._has_models = are_several_models(by_model)
        if self._has_models:
            self.unanswered = [row for model, own in by_model.items() for row in self._lacking(model, own)]
        self.total += len(self.unanswered)
        self._check_numbering(unknown_ids, missing)
        self._note(unknown_ids, missing)

    def _lacking(self, model: str, answered: Answered) -> Iterator[Located]:
        """The questions that one of several models has no output for."""
        ids = set(answered.ids)
        for key, (location, index, question) in self.questions.items():
            if hash(key) not in ids:
                named = (
                    question | {"id": self.answered.get(key)}
                    if self.answered.get(key) is not None
                    else question
                )
                yield location, index, _with_model(named, model)

    def _id_of(self, key: str) -> object:
        _, index, question = self.questions[key]
        return index if question.get("id") is None else question["id"]

    def _note(self, unknown_ids: list[str], missing: list[str]) -> None:
        if unknown_ids:
            one, many = ("a question", "questions") if self.key is _by_text else ("an id", "ids")
            what = f"output has {one} that is" if self._unknown == 1 else f"outputs have {many} that are"
            self.notes.append(
                Note(f"{self._unknown:,} {what} not in {self.dataset}: {_examples(unknown_ids)}")
            )
        if missing:
            what = "question" if len(missing) == 1 else "questions"
            self.notes.append(
                Note(f"No output for {len(missing):,} {what} in {self.dataset}: {_examples(missing)}")
            )

    def _check_numbering(self, unknown_ids: list[str], missing: list[str]) -> None:
        """Ids that count from 0 in one file and from 1 in the other give each output the next question."""
        is_shifted = (
            unknown_ids and missing and sorted(unknown_ids + missing) == ["0", str(len(self.questions))]
        )
        if not is_shifted or self._match_by or self._by_question:
            return
        if not all(
            any(draft.get("input") for _, _, draft in side)
            for side in (self.outputs(), self.questions.values())
        ):
            raise InputError(
                f"the ids may be off by one: only {self.name} has id {unknown_ids[0]}, "
                f"and only {self.dataset} has id {missing[0]}",
                "count both from the same number, or give {match_by=id} if the ids are right",
            )


def _has_question(draft: Draft) -> bool:
    return bool(draft.get("input") or draft.get("choices")) or draft.get("target") is not None


def _by_id(index: int, draft: Draft) -> str | None:
    """7, "7" and "7.0" are one id."""
    if (id := draft.get("id")) is None:
        return None
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", str(id)).strip())


def _by_number(index: int, draft: Draft) -> str | None:
    """Like `_by_id`, but 007 is 7 too, as a spreadsheet saves it."""
    id = _by_id(index, draft)
    return id.lstrip("0") or "0" if id and id.isdecimal() else id


def _by_text(index: int, draft: Draft) -> str | None:
    text = draft.get("input")
    if isinstance(text, list) and len(text) == 1 and isinstance(text[0], dict):
        text = text[0].get("content")
    return " ".join(unicodedata.normalize("NFC", text).split()) if isinstance(text, str) else None


def _by_position(index: int, draft: Draft) -> str | None:
    return str(index)


def _merge(output: Draft, question: Draft, id: object) -> Draft:
    """The dataset's fields win, so that a submission cannot bring its own key or category."""
    merged = output | {field: value for field, value in question.items() if value not in (None, [])}
    if id is not None:
        merged["id"] = id
    own = output.get("metadata")
    merged["metadata"] = (own if isinstance(own, dict) else {}) | question["metadata"]
    return merged | _in_shown_order(output, question)


def _in_shown_order(output: Draft, question: Draft) -> Draft:
    """If the model was shown the options in another order, that order and the right option's letter in it."""
    if all(output.get(field) in (None, [], question.get(field)) for field in ("choices", "input")):
        return {}
    if (
        not (given := options_of(question))
        or (shown := options_of(output)) == given
        or sorted(shown) != sorted(given)
    ):
        return {}
    places = dict(zip(ascii_uppercase, given, strict=False))
    letters = {option: letter for letter, option in zip(ascii_uppercase, shown, strict=False)}

    moved = []
    for target in targets if isinstance(targets := question.get("target"), list) else [targets]:
        text = str(target).strip()
        named = re.sub(r"[\s,;()]", "", text.upper() if len(text) == 1 else text)
        if named and set(named) <= places.keys() and (len(named) == 1 or text not in given):
            target = "".join(sorted(letters[places[letter]] for letter in named))
        elif text.isdecimal() and (isinstance(target, int) or text not in given):
            return bad_sample(
                "its options are in another order than the dataset's, whose target is a number; "
                "give the dataset's targets as letters"
            )
        moved.append(target)
    return {"choices": list(shown), "target": moved if isinstance(targets, list) else moved[0]}


def _model_of(draft: Draft) -> str | None:
    return model_in(all_fields(draft))


def _with_model(draft: Draft, model: str | None) -> Draft:
    if model is None or _model_of(draft) == model:
        return draft
    return draft | {"metadata": draft["metadata"] | {MODEL_NAMES[0]: model}}


def _examples(keys: Iterable[str]) -> str:
    shown = [key[:80] for key in islice(keys, _EXAMPLES + 1)]
    return ", ".join(shown[:_EXAMPLES]) + (", …" if len(shown) > _EXAMPLES else "")
