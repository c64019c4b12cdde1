"""Choosing rows to train on, by the scores that their outputs got."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from judge_service.conversation import Message
from judge_service.errors import InputError
from judge_service.readers import Source
from judge_service.readers.file_rows import Record
from judge_service.report.display import count, shorten
from judge_service.report.outcome import passes
from judge_service.result import Result
from judge_service.sample import Sample

# Where one id stood for several questions, scoring gave the later ones an ending.
_ENDING = re.compile(r"[#~]\d+\Z")
_HINT = "give {from} the file that was scored, with the same {dataset}, {map} and {encoding}"


class Scored(NamedTuple):
    """A row of the user's file, with its score. `record` is None where a row holds several samples."""

    question: str
    score: float
    result: Result
    sample: Sample
    record: Record | None

    @property
    def row(self) -> Record:
        if self.record:
            return self.record
        return {
            key: value
            for key, value in self.sample.model_dump(mode="json").items()
            if value not in (None, [], {})
        }


def join_scores(results: Iterable[Result], source: Source, name: str) -> list[Scored]:
    """The scored rows of a file, in the results' order. An error or a skipped sample is not among them.

    Raises:
        InputError: If the file is not the one that was scored.
    """
    waiting: defaultdict[tuple[str, str], deque[tuple[Sample, Record | None]]] = defaultdict(deque)
    for sample, record in source.with_records():
        waiting[_ENDING.sub("", str(sample.id)), sample.output].append((sample, record))
    joined, is_whole = [], True
    for result in results:
        is_whole &= result.setup.origin is not None and not result.setup.origin.is_part
        same = waiting[_ENDING.sub("", str(result.id)), result.sample.output]
        if result.missing or (result.kind in ("bad_sample", "generation_failed") and not same):
            continue
        if not same or _is_another_question(same[0][0], result):
            problem = (
                f'{name} is not the file that was scored: id "{shorten(result.id)}" is not in it as it was'
            )
            raise InputError(problem, _HINT)
        sample, record = same.popleft()
        if result.score is not None:
            # Rows that have no ids are attempts at one question if they ask the same.
            is_by_text = not source.has_ids and sample.input
            question = repr((sample.input, sample.choices, sample.target)) if is_by_text else str(result.id)
            joined.append(Scored(question, result.score, result, sample, record))
    if is_whole and (more := sum(map(len, waiting.values()))):
        raise InputError(
            f"{name} is not the file that was scored: it has {count(more, 'more sample')}", _HINT
        )
    return joined


def reaching(rows: Iterable[Scored], least: float) -> list[Scored]:
    return [row for row in rows if passes(row.score, least)]


def best_attempts(rows: Iterable[Scored]) -> list[Scored]:
    """The attempt with the highest score at each question. Of equals, it is the first."""
    return [max(attempts, key=lambda row: row.score) for attempts in _by_question(rows)]


def preference_pairs(rows: Iterable[Scored], margin: float = 0, least: float | None = None) -> list[Record]:
    """Each question's best and worst attempts, as TRL's `prompt`, `chosen` and `rejected`.

    Args:
        rows: The scored rows.
        margin: How far apart the two scores must be at least. Equal scores never make a pair.
        least: The score that the chosen attempt must reach.

    Raises:
        InputError: If a question that has a pair has no prompt.
    """
    pairs = []
    for attempts in _by_question(rows):
        chosen = max(attempts, key=lambda row: row.score)
        # Attempts may have been given differently worded prompts, and a pair shares one.
        rivals = (row for row in attempts if row.sample.input_text == chosen.sample.input_text)
        rejected = min(rivals, key=lambda row: row.score)
        is_apart = passes(chosen.score - rejected.score, max(margin, 1e-9))
        # A judge may give two copies of one text different scores, but such a pair teaches a model nothing.
        is_apart &= _reply(chosen.sample) != _reply(rejected.sample)
        if is_apart and (least is None or passes(chosen.score, least)):
            if not (prompt := _prompt(chosen.sample if chosen.sample.input else chosen.result.sample)):
                hint = "name its column with {map=input=COLUMN}, or score with a {dataset} that has it"
                raise InputError(f'id "{shorten(chosen.result.id)}" has no prompt', hint)
            pairs.append((prompt, chosen.sample, rejected.sample))
    # A dataset's column has one type, so if any pair is a chat, all are.
    if not any(
        isinstance(prompt, list) or one.output_messages or other.output_messages
        for prompt, one, other in pairs
    ):
        return [
            {"prompt": prompt, "chosen": one.output, "rejected": other.output} for prompt, one, other in pairs
        ]
    return [
        {"prompt": _as_chat(prompt, "user"), "chosen": _reply(one), "rejected": _reply(other)}
        for prompt, one, other in pairs
    ]


def _is_another_question(sample: Sample, result: Result) -> bool:
    """Scoring may have taken the question from a dataset, or the final answer from a worked target."""
    asked = sample.input_text, result.sample.input_text
    if all(asked) and asked[0] != asked[1] and not result.setup.dataset:
        return True
    kept = result.sample.metadata
    if not result.setup.dataset and any(kept.get(name, own) != own for name, own in sample.metadata.items()):
        return True
    own, scored = sample.target, result.sample.target
    return isinstance(own, str) and isinstance(scored, str) and scored not in own


def _prompt(sample: Sample) -> str | list[Message] | None:
    """All that the model was given, though the file keeps the options or the system prompt apart."""
    prompt, options = sample.input, sample.choices or ()
    if isinstance(prompt, str) and not all(option in prompt for option in options):
        prompt += "".join(f"\n{chr(ord('A') + place)}. {option}" for place, option in enumerate(options))
    if prompt and isinstance(system := sample.metadata.get("system"), str):
        turns = [Message(content=prompt)] if isinstance(prompt, str) else prompt
        return turns if turns[0].role == "system" else [Message(role="system", content=system), *turns]
    return prompt


def _by_question(rows: Iterable[Scored]) -> Iterator[list[Scored]]:
    questions = defaultdict(list)
    for row in rows:
        questions[row.question].append(row)
    return iter(questions.values())


def _reply(sample: Sample) -> list[dict[str, Any]]:
    return _as_chat(sample.output_messages or sample.output, "assistant")


def _as_chat(said: str | Sequence[Message], role: str) -> list[dict[str, Any]]:
    if isinstance(said, str):
        return [{"role": role, "content": said}]
    return [message.model_dump(mode="json") for message in said]
