"""Finding the same question in several files of outputs.

An id is trusted only as far as the questions bear it out, since many files number their rows.
"""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from judge_service.conversation import Message
from judge_service.errors import InputError
from judge_service.questions import Evidence, Finding, MatchBy, QuestionIndex, SharedId, Wording
from judge_service.sample import Gap, Id, Sample

Row = Sample | Gap


class OutputFile(NamedTuple):
    """One model's rows. Unless it `has_ids`, each row's id is its index."""

    name: str
    rows: list[Row]
    has_ids: bool


def _wording(row: Row, shown: Sequence[str]) -> Wording:
    """The judge is shown one copy of each field in `shown`, so two rows of a pair cannot differ in those."""
    values = [row.lookup(name) if isinstance(row, Sample) else None for name in shown]
    parts = tuple("" if value in (None, "", []) else json.dumps(value, sort_keys=True) for value in values)
    return (Wording.of(vars(row)) if isinstance(row, Sample) else Wording())._replace(parts=parts)


def _contradict(one: Wording, other: Wording) -> bool:
    """Whether the two differ as they stand. Targets decide only where a text is missing."""
    differ = one.text != other.text if one.text and other.text else one.has_other_target(other)
    return differ or one.has_other_parts(other)


def _completed(one: Wording, other: Wording) -> Wording:
    parts = tuple(ours or theirs for ours, theirs in zip(one.parts, other.parts, strict=True))
    return (one if one.text or not other.text else other)._replace(
        parts=parts, target=one.target or other.target
    )


@dataclass(eq=False)
class SharedQuestion:
    """One question, with each file's attempts at it."""

    id: Id
    has_id: bool
    wording: Wording
    attempts: dict[str, list[Row]] = field(default_factory=dict)  # By the file's name.


def input_turns(sample: Sample) -> list[Message]:
    """Return the input as chat messages."""
    return [Message(content=sample.input)] if isinstance(sample.input, str) else sample.input or []


class SharedQuestions:
    """The questions of several files, in the order in which they first appear.

    Args:
        files: The files, the baseline first.
        shown: The fields, beside the input, in which two rows of one question cannot differ.
        match_by: What makes two rows one question, where the files' own evidence is not to decide.

    Attributes:
        questions: Each question, with an id that no other has.
        strays: For each file, the broken rows and failed generations whose question is not known.
        clashes: For each file, the ids that an earlier file gives to another question.
        unsettled: For each file, the finding if most of its ids may or may not stand for other questions.
        by_position: The files that nothing but the order of their rows could join.

    Raises:
        InputError: If a file can be joined only by position, and its length differs from the first file's.
    """

    def __init__(
        self, files: Sequence[OutputFile], shown: Sequence[str], match_by: MatchBy | None = None
    ) -> None:
        self._match_by = match_by
        self.unsettled: dict[str, Finding] = {}
        self.questions: list[SharedQuestion] = []
        self.strays: defaultdict[str, list[Gap]] = defaultdict(list)
        self.clashes: defaultdict[str, list[Id]] = defaultdict(list)
        self.by_position: list[str] = []
        self._first = files[0]
        self._first_rows: list[SharedQuestion | None] = []
        for file in files:
            wordings = [_wording(row, shown) for row in file.rows]
            self._add(file, wordings, self._match(file, wordings))
        self._make_ids_unique()

    def _match(self, file: OutputFile, wordings: list[Wording]) -> list[SharedQuestion | None]:
        """The known question of each row, if it has one."""
        if file is self._first:
            return [None] * len(wordings)
        share_ids = file.has_ids and any(question.has_id for question in self.questions)
        share_texts = any(wording.text for wording in wordings) and any(
            q.wording.text for q in self.questions
        )
        if not share_ids and not share_texts:
            return self._match_by_position(file, wordings)
        return self._match_by_text(file, wordings, self._match_by_id(file, wordings))

    def _match_by_id(self, file: OutputFile, wordings: list[Wording]) -> list[SharedQuestion | None]:
        by_id = defaultdict(list)
        for question in self.questions:
            if question.has_id and file.has_ids:
                by_id[str(question.id)].append(question)
        is_reworded = self._find_rewordings(file, wordings, by_id)
        found = []
        for row, wording in zip(file.rows, wordings, strict=True):
            known = by_id.get(str(row.id), [])
            fitting = [question for question in known if not _contradict(wording, question.wording)]
            if (
                len(known) == 1
                and not fitting
                and is_reworded(SharedId(row.id, known[0], known[0].wording, wording))
            ):
                fitting = known
            if known and not fitting and row.id is not None:
                self.clashes[file.name].append(row.id)
            exact = [
                candidate for candidate in fitting if wording.text and candidate.wording.text == wording.text
            ]
            found.append(exact[0] if exact else fitting[0] if len(fitting) == 1 else None)
        if file.name not in self.clashes:
            return found
        # Some ids are wrong, so none counts unless the question's text confirms it.
        return [
            match if match and wording.text and match.wording.text else None
            for match, wording in zip(found, wordings, strict=True)
        ]

    def _find_rewordings(
        self, file: OutputFile, wordings: list[Wording], by_id: dict[str, list[SharedQuestion]]
    ) -> Callable[[SharedId], bool]:
        """Return a test of whether a row that differs from its id's question only words it otherwise."""
        shared = (
            SharedId(row.id, known[0], known[0].wording, wording)
            for row, wording in zip(file.rows, wordings, strict=True)
            if len(known := by_id.get(str(row.id), [])) == 1
        )
        index = QuestionIndex({question: question.wording for question in self.questions})
        evidence = Evidence(shared, index, "runs")
        finding = evidence.weigh()
        if finding.verdict == "unsettled" and not evidence.most_agree and not self._match_by:
            self.unsettled[file.name] = finding
        # The judge is shown only one wording, so it takes evidence, and not only an id, to pair two.
        trusted = self._match_by == "id" or (finding.verdict == "same" and not self._match_by)
        return lambda pair: (
            not pair.first.has_other_parts(pair.other) and (trusted or not evidence.differs(pair))
        )

    def _match_by_text(
        self, file: OutputFile, wordings: list[Wording], found: list[SharedQuestion | None]
    ) -> list[SharedQuestion | None]:
        """Fill in the rows that no id has joined. Questions in the same words are taken in turn."""
        claimed = set(found)
        alike: defaultdict[object, deque[SharedQuestion]] = defaultdict(deque)
        by_text = defaultdict(list)
        for question in self.questions:
            if question.wording.text and question not in claimed:
                alike[question.wording.text, question.wording.parts].append(question)
                by_text[question.wording.text].append(question)
        chosen: dict[object, SharedQuestion] = {}  # The attempts under one id stay together.
        for index, (row, wording) in enumerate(zip(file.rows, wordings, strict=True)):
            if found[index] or (key := (str(row.id), wording)) in chosen:
                found[index] = found[index] or chosen[key]
            elif waiting := alike.get((wording.text, wording.parts)):
                found[index] = chosen[key] = waiting[0]
                waiting.rotate(-1)
            elif len(same := by_text.get(wording.text, [])) == 1 and not _contradict(
                wording, same[0].wording
            ):
                found[index] = same[0]
        return found

    def _match_by_position(self, file: OutputFile, wordings: list[Wording]) -> list[SharedQuestion | None]:
        if len(file.rows) != len(self._first.rows):
            raise InputError(
                f"{self._first.name} and {file.name} share neither ids nor questions, and their rows do not "
                f"line up ({len(self._first.rows):,} and {len(file.rows):,})",
                "name the column with {map=id=COLUMN} or {map=input=COLUMN}",
            )
        self.by_position.append(file.name)
        return [
            row if row and not _contradict(wording, row.wording) else None
            for row, wording in zip(self._first_rows, wordings, strict=True)
        ]

    def _add(self, file: OutputFile, wordings: list[Wording], found: list[SharedQuestion | None]) -> None:
        new: defaultdict[object, list[SharedQuestion]] = defaultdict(list)
        for row, wording, question in zip(file.rows, wordings, found, strict=True):
            if question is None and row.id is not None and (file is self._first or isinstance(row, Sample)):
                # Without ids, rows that ask the same thing are attempts at one question.
                own = new[str(row.id) if file.has_ids or not wording.text else (wording.text, wording.parts)]
                question = next(
                    (candidate for candidate in own if not _contradict(wording, candidate.wording)), None
                )
                if question is None:
                    question = SharedQuestion(row.id, file.has_ids, wording)
                    own.append(question)
                    self.questions.append(question)
            if question:
                question.attempts.setdefault(file.name, []).append(row)
                question.wording = _completed(question.wording, wording)
                if file.has_ids and not question.has_id and row.id is not None:
                    question.id, question.has_id = row.id, True
            elif isinstance(row, Gap):
                self.strays[file.name].append(row)
            if file is self._first:
                self._first_rows.append(question)

    def _make_ids_unique(self) -> None:
        taken = {str(question.id) for question in self.questions}
        copies: dict[str, int] = {}
        for question in sorted(
            self.questions, key=lambda question: not question.has_id
        ):  # An index gives way.
            name = str(question.id)
            copies[name] = copies.get(name, 0) + 1
            if copies[name] > 1:
                while f"{name}~{copies[name]}" in taken:
                    copies[name] += 1
                question.id = f"{name}~{copies[name]}"
