"""Finding the attempts at one question among rows that have no ids.

Such a row's id is its index, and labels and callers rely on that. So the id stays, and a later attempt names
the first one in its metadata.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

from judge_service.questions.rows import PEEKED_ROWS, RowKind, Rows
from judge_service.questions.wording import Fields, all_fields, input_of
from judge_service.sample import SAME_QUESTION_AS, model_in

T = TypeVar("T")

# Fields with these words in their names describe one attempt. Any other may be a part of the question.
_OF_AN_ATTEMPT = re.compile(
    r"(?<![a-z])(?:output|response|completion|generation|reply|reasoning|pred(?:iction)?|extracted|finish"
    r"|attempt|trial|epoch|repeat|rollout|run|seed|sample_?(?:idx|index)|temperature|request_id|api|error|gap"
    r"|timestamp|created|latency|duration|elapsed|token|usage|cost|logprob"
    r"|score|reward|correct|passed|verdict|label|metadata)s?(?![a-z])",
    re.IGNORECASE,
)


def with_attempts(rows: Rows[T], kind: RowKind[T], index_of: Callable[[T], int] | None = None) -> Rows[T]:
    """Mark each row that repeats an earlier row's question, unless the rows have ids.

    Args:
        rows: The rows of one file or batch.
        kind: How to read and change them.
        index_of: Gives the index that stands for a row's id, if that is not its place among the rows.
    """
    if not _may_repeat(map(kind.fields, rows())):
        return rows
    if not (repeated := _repeated_prompts(map(kind.fields, rows()))):
        return rows

    def marked() -> Iterator[T]:
        firsts: dict[int, int] = {}
        for place, row in enumerate(rows()):
            fields, index = kind.fields(row), index_of(row) if index_of else place
            if (prompt := _prompt(fields)) in repeated and firsts.setdefault(prompt, index) != index:
                row = kind.with_metadata(row, {SAME_QUESTION_AS: firsts[prompt]})
            yield row

    return marked


def _may_repeat(rows: Iterator[Fields]) -> bool:
    """A quick pass that spares most files the full one: some input must recur among rows with no ids."""
    seen: set[int] = set()
    for place, fields in enumerate(rows):
        if fields.get("id") is not None or (place == PEEKED_ROWS and not seen):
            return False
        if asked := input_of(fields):
            if (text := hash(str(asked))) in seen:
                return True
            seen.add(text)
    return False


def _repeated_prompts(rows: Iterator[Fields]) -> set[int]:
    """The prompts that recur as one question.

    A prompt that comes with several targets or passages is only an instruction. So may be a file's one
    prompt, if no target shows otherwise.
    """
    details: dict[int, int] = {}
    repeated, instructions = set(), set()
    first_input, are_questions = None, False
    for fields in rows:
        if fields.get("id") is not None:
            return set()
        if not (asked := input_of(fields)):
            continue
        first_input = first_input or asked
        are_questions |= asked != first_input or fields.get("target") is not None
        prompt, own = _prompt(fields), _details(fields)
        if prompt in details:
            repeated.add(prompt)
        if details.setdefault(prompt, own) != own:
            instructions.add(prompt)
    return repeated - instructions if are_questions else set()


def _prompt(fields: Fields) -> int:
    shown = input_of(fields), fields.get("choices"), fields.get("images")
    return hash((repr(shown), model_in(all_fields(fields))))


def _details(fields: Fields) -> int:
    own = (item for item in all_fields(fields).items() if item[1] is not None and _is_of_question(item[0]))
    return hash(repr(sorted(own, key=lambda item: str(item[0]))))


@lru_cache(maxsize=1024)
def _is_of_question(name: str) -> bool:
    return not _OF_AN_ATTEMPT.search(str(name))
