"""Several files of outputs as samples for a pairwise judge: each holds one file's reply and another's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import nsmallest
from itertools import combinations, cycle, islice, takewhile
from pathlib import Path
from typing import Any
from unicodedata import normalize

from judge_service.conversation import Message, show_conversation
from judge_service.errors import InputError
from judge_service.matchup import Matchup
from judge_service.questions import MatchBy, Wording
from judge_service.readers.source import draw_rank
from judge_service.sample import SAME_QUESTION_AS, Gap, Id, Sample, parse_sample
from judge_service.versus.shared_questions import (
    OutputFile,
    Row,
    SharedQuestion,
    SharedQuestions,
    input_turns,
)

_SYSTEM_ROLES = ("system", "developer")


def run_names(paths: Sequence[Path]) -> list[str]:
    """Name each run by its file, with as many of its folders as it takes to tell them apart."""
    wholes = [path.absolute().parts for path in paths]
    names, seen = [], Counter[str]()
    for parts in wholes:
        depth = 1
        while any(other != parts and other[-depth:] == parts[-depth:] for other in wholes):
            depth += 1
        name = Path(*parts[-depth:]).as_posix().encode(errors="replace").decode()
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


class Pairs:
    """The pairs of replies to judge, question by question.

    Args:
        files: The files, the baseline first.
        against: The metadata field in which the rubric looks for the other reply.
        shown: The other fields that the judge is shown, beside the input.
        all_pairs: Whether every file meets every other, and not only the baseline.
        match_by: What makes two rows one question, where the files' own evidence is not to decide.

    Raises:
        InputError: If a file has no question in common with the baseline; with `all_pairs`, if no two have.
    """

    def __init__(
        self,
        files: Sequence[OutputFile],
        against: str,
        shown: Sequence[str] = (),
        all_pairs: bool = False,
        match_by: MatchBy | None = None,
    ) -> None:
        self.names = [file.name for file in files]
        self.joined = SharedQuestions(files, list(dict.fromkeys(["choices", "images", *shown])), match_by)
        self._against = against.removeprefix("metadata.")
        every = [(run, baseline) for baseline, run in combinations(self.names, 2)]
        self.matchups = every if all_pairs else every[: len(files) - 1]
        self._questions = [question for question in self.joined.questions if any(self._met(question))]
        self._is_whole = True
        met = {matchup for question in self._questions for matchup in self._met(question)}
        apart = [matchup for matchup in self.matchups if matchup not in met]
        if apart and not (all_pairs and met):
            raise InputError(
                f"{apart[0][0]} has no question in common with {apart[0][1]}{self._example(*apart[0])}",
                "if they word the same questions differently, give {match_by=id}; "
                "or name the right column with {map=id=COLUMN} or {map=input=COLUMN}",
            )

    def keep_first(self, size: int) -> None:
        """Judge only the first questions."""
        self._questions, self._is_whole = self._questions[:size], False

    def draw(self, size: int, seed: int) -> tuple[int, int]:
        """Judge only questions drawn at random, as `Source.draw` does. Return how many, and of how many."""

        def rank(question: SharedQuestion) -> bytes:
            # A row's index would change with the order of the files.
            return draw_rank(
                seed, str(question.id if question.has_id else question.wording.text or question.id)
            )

        drawn, total = set(nsmallest(size, self._questions, key=rank)), len(self._questions)
        self._questions, self._is_whole = (
            [question for question in self._questions if question in drawn],
            False,
        )
        return len(drawn), total

    def lacking(self, name: str, in_run: bool = False) -> list[Id]:
        """Return the questions that this file has no row for, though a file that it meets has one.

        With `in_run`, leave out those that a limit or a draw has passed over.
        """
        others = {other for matchup in self.matchups if name in matchup for other in matchup}
        return [
            listed.id
            for listed in (self._questions if in_run and not self._is_whole else self.joined.questions)
            if name not in listed.attempts and others & listed.attempts.keys() and not self._is_stray(listed)
        ]

    def with_other_system_prompts(self) -> int:
        """Return how many questions come with different system prompts, which the judge is not shown."""
        return sum(
            len({_system_prompt(row) for row in _samples(question) if row.input}) > 1
            for question in self._questions
        )

    def __len__(self) -> int:
        return sum(1 for _ in self._attempts()) + sum(1 for _ in self._strays())

    def __iter__(self) -> Iterator[Row]:
        for question, matchup, ours, theirs in self._attempts():
            known = next((sample for sample in _samples(question) if sample.input), None)
            metadata = _merged(known, theirs, ours) | matchup.as_metadata()
            id_ = self._result_id(question.id, matchup)
            if isinstance(ours, Sample) and isinstance(theirs, Sample):
                yield self._sample(id_, ours, theirs, known, metadata)
            else:
                failed = next(side for side in (ours, theirs) if isinstance(side, Gap))
                yield replace(failed, id=id_, metadata=metadata)
        for gap, matchup in self._strays():
            metadata = _merged(gap) | matchup.as_metadata()
            yield replace(gap, id=self._result_id(matchup.question, matchup), metadata=metadata)

    def _met(self, question: SharedQuestion) -> Iterator[tuple[str, str]]:
        return (matchup for matchup in self.matchups if question.attempts.keys() >= set(matchup))

    def _attempts(self) -> Iterator[tuple[SharedQuestion, Matchup, Row, Row]]:
        """Attempts meet in order. Where one file has fewer, its attempts come round again."""
        for question in self._questions:
            for run, baseline in self._met(question):
                ours, theirs = question.attempts[run], question.attempts[baseline]
                for one, other in islice(zip(cycle(ours), cycle(theirs)), max(len(ours), len(theirs))):
                    yield question, Matchup(run, baseline, str(question.id)), one, other

    def _is_stray(self, question: SharedQuestion) -> bool:
        return len(question.attempts) == 1 and not any(_samples(question))

    def _strays(self) -> Iterator[tuple[Gap, Matchup]]:
        """Rows that failed and met nothing are still errors, so that none goes unseen."""
        if not self._is_whole:
            return
        strays = {name: list(self.joined.strays[name]) for name in self.names}
        for question in filter(self._is_stray, self.joined.questions):
            for name, rows in question.attempts.items():
                strays[name] += [row for row in rows if isinstance(row, Gap)]
        for run, baseline in self.matchups:
            for number, gap in enumerate([*strays[baseline], *strays[run]], 1):
                yield gap, Matchup(run, baseline, f"unpaired-{number}")

    def _result_id(self, id_: Id, matchup: Matchup) -> Id:
        """Attempt numbers would not do: they change with the files, and labels would then be misread."""
        return id_ if len(self.matchups) == 1 else f"{id_}: {matchup.pair}"

    def _sample(
        self, id_: Id, ours: Sample, theirs: Sample, known: Sample | None, metadata: dict[str, Any]
    ) -> Sample:
        asked, own_turns, other_turns = _split_input(ours, theirs, known)
        fields = {
            name: value
            for source in filter(None, (known, theirs, ours))
            for name in ("choices", "target", "images")
            if (value := getattr(source, name)) not in (None, [])
        }
        return parse_sample(
            fields
            | {
                "id": id_,
                "input": asked,
                "output": _reply(ours, own_turns),
                "reasoning": ours.reasoning,
                "finish_reason": ours.finish_reason,
                "metadata": metadata | {self._against: _reply(theirs, other_turns)},
            }
        )

    def _example(self, *names: str) -> str:
        if (finding := self.joined.unsettled.get(names[0])) and finding.example:
            return f" ({finding.example.describe()})"
        firsts = [next((q for q in self.joined.questions if name in q.attempts), None) for name in names]
        told = [
            f"id {str(first.id)[:40]}" + (f', "{first.wording.text[:60]}"' if first.wording.text else "")
            for first in filter(None, firsts)
        ]
        return f" (they begin with {' and with '.join(told)})" if len(told) == len(names) else ""


def _samples(question: SharedQuestion) -> Iterator[Sample]:
    return (row for rows in question.attempts.values() for row in rows if isinstance(row, Sample))


def _merged(*rows: Row | None) -> dict[str, Any]:
    merged = {key: value for row in rows if row for key, value in row.metadata.items() if value is not None}
    merged.pop(SAME_QUESTION_AS, None)  # It names a row of one file, and a pair has its question's own id.
    return merged


def _is_system(turn: Message) -> bool:
    return turn.role.lower() in _SYSTEM_ROLES


def _system_prompt(sample: Sample) -> tuple[str, ...]:
    return tuple(turn.text for turn in input_turns(sample) if _is_system(turn))


def _split_input(
    ours: Sample, theirs: Sample, known: Sample | None
) -> tuple[list[Message] | str | None, list[Message], list[Message]]:
    """The input that two samples share, and the turns of each that follow it.

    It is the same whichever sample comes first, so that the cache answers either way.
    """
    if ours.input == theirs.input and ours.input:
        return ours.input, [], []
    sides = [input_turns(ours), input_turns(theirs)]
    if not all(sides):
        turns = sides[0] or sides[1] or (input_turns(known) if known else [])
        return turns or None, [], []
    if not any(turn.is_assistant for side in sides for turn in side) and _are_reworded(ours, theirs):
        # The shorter wording is the likelier to be the bare question, without one model's prompt.
        bare = ([turn for turn in side if not _is_system(turn)] for side in sides)
        return min(bare, key=lambda side: (len(text := show_conversation(side)), text)), [], []
    if _system_prompt(ours) != _system_prompt(theirs):
        sides = [[turn for turn in side if not _is_system(turn)] for side in sides]
    shared = list(takewhile(lambda two: _are_alike(*two), zip(*sides, strict=False)))
    asked = [min(two, key=lambda turn: (-len(turn.images), turn.shown, turn.role)) for two in shared]
    return asked or None, sides[0][len(shared) :], sides[1][len(shared) :]


def _are_reworded(ours: Sample, theirs: Sample) -> bool:
    return Wording.of(vars(ours)).text != Wording.of(vars(theirs)).text


def _are_alike(one: Message, other: Message) -> bool:
    words = [normalize("NFC", side.shown).split() for side in (one, other)]
    return one.is_assistant == other.is_assistant and words[0] == words[1]


def _reply(sample: Sample, earlier: list[Message]) -> str | list[dict[str, Any]]:
    """The output, after those earlier turns that are this model's own."""
    if not earlier and not sample.output_messages:
        return sample.output
    turns = [*earlier, *(sample.output_messages or [Message(role="assistant", content=sample.output)])]
    return [turn.without_images().model_dump() for turn in turns]
