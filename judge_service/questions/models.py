"""Whether rows that name several models are those models' replies to the same questions."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import TypeVar

from judge_service.questions.rows import PEEKED_ROWS, RowKind, Rows
from judge_service.questions.wording import Fields, all_fields, input_of, target_kind, target_text
from judge_service.sample import API_MODEL, model_in

T = TypeVar("T")

MAX_MODELS = 1000  # A field with more values than this names no language models.
# These fields name the model only where they tell several apart. Otherwise they may hold a system prompt,
# a car's engine, or a server's name for a model that the user calls something else.
_MAY_NAME_A_MODEL = (
    "system",
    "engine",
    API_MODEL,
    "ckpt",
    "model_version",
    "agent",
    "deployment",
    "model_type",
)
# "gpt-4o mini" and "System A" are names, and "Be brief" is a prompt.
_NAME = re.compile(
    r"(?:[\w./:@+-]*\d[\w./:@+-]*(?: [\w.()+-]+){1,3}|[\w./:@+-]+(?: [A-Z\d(][\w.()+-]*){0,3})", re.ASCII
)
_MAX_NAME = 200


class Answered:
    """Hashes of the questions that one model answered."""

    def __init__(self) -> None:
        self.ids, self.texts, self.texts_and_targets = array("q"), array("q"), array("q")
        self.has_targets = False

    def add(self, id_: object, fields: Fields) -> None:
        self.ids.append(hash(str(id_)))
        if asked := input_of(fields):
            target = target_text(fields.get("target"))
            # Targets in two notations, such as a letter and the option's text, do not contradict each other.
            text = hash((str(asked), str(fields.get("choices") or ""), target and target_kind(target)))
            self.has_targets |= bool(target)
            self.texts.append(text)
            self.texts_and_targets.append(hash((text, target)))

    def targets(self) -> dict[int, int | None]:
        """Each text's target, or None where the text comes with several."""
        found: dict[int, int | None] = {}
        for text, target in zip(self.texts, self.texts_and_targets, strict=True):
            found[text] = target if found.get(text, target) == target else None
        return found


def are_several_models(answered: Mapping[str, Answered]) -> bool:
    """Whether the same questions recur under several names. Each question about a car has one `model`."""
    named = [questions for questions in answered.values() if questions.ids]
    if not 2 <= len(named) <= MAX_MODELS or _have_own_targets(named):
        return False
    repeats, room = _repeats([set(questions.ids) for questions in named])
    if repeats and 10 * repeats >= room:
        return True
    # Where every row has an id of its own, only the texts show it. But one instruction may be given for many
    # cars, so several texts must recur, and bring their targets with them.
    texts = [set(questions.texts) for questions in named]
    repeats, room = _repeats(texts)
    with_targets, _ = _repeats([set(questions.texts_and_targets) for questions in named])
    # In an application's log, a fallback model may answer a few common questions. It is still one run.
    if not any(questions.has_targets for questions in named) and 5 * repeats < max(map(len, texts)):
        return False
    return len(set(chain(*texts))) > 1 and with_targets >= max(1, room / 2, 0.9 * repeats)


def with_models(rows: Rows[T], kind: RowKind[T]) -> Rows[T]:
    """Name each row's model after a field such as `engine`, if the same questions recur under its values."""
    head = (all_fields(kind.fields(row)) for row in islice(rows(), PEEKED_ROWS))
    columns = dict.fromkeys(
        name
        for fields in head
        for name in fields
        if str(name).lower() in _MAY_NAME_A_MODEL and _is_name(name, fields[name])
    )
    # Fields are tried in the order of our list, because `model_type` may put several engines under one name.
    ranked = sorted(columns, key=lambda name: _MAY_NAME_A_MODEL.index(str(name).lower()))
    column = next((name for name in ranked if _tells_models_apart(map(kind.fields, rows()), name)), None)
    if column is None:
        return rows

    def named() -> Iterator[T]:
        for row in rows():
            fields = all_fields(kind.fields(row))
            if name := fields.get(column):
                model = model_in(fields)
                row = kind.with_metadata(row, {"model": f"{model} ({name})" if model else str(name)})
            yield row

    return named


def _tells_models_apart(rows: Iterator[Fields], column: str) -> bool:
    """Whether the column holds only names, which part replies that no other field does."""
    answered: defaultdict[str, Answered] = defaultdict(Answered)
    models = set()
    for place, fields in enumerate(map(all_fields, rows)):
        if name := fields.get(column):
            models.add(model_in(fields))
            if not _is_name(column, name) or len(models - {None}) > 1 or len(answered) > MAX_MODELS:
                return False
            answered[str(name)].add(f"row-{place}" if fields.get("id") is None else fields["id"], fields)
    return are_several_models(answered)


def _is_name(column: str, value: object) -> bool:
    if column == API_MODEL:
        return True
    text = str(value) if isinstance(value, str | int) else ""
    return len(text) <= _MAX_NAME and not text.endswith(".") and bool(_NAME.fullmatch(text))


def _have_own_targets(named: list[Answered]) -> bool:
    """Whether a text's target depends on the name, as when every car is asked whether it takes diesel."""
    firsts: dict[int, int] = {}
    recurring, differing = set(), set()
    for questions in named:
        for text, target in questions.targets().items():
            if target is None:
                continue
            if text in firsts:
                recurring.add(text)
            if firsts.setdefault(text, target) != target:
                differing.add(text)
    return 2 * len(differing) > len(recurring)


def _repeats(questions: list[set[int]]) -> tuple[int, int]:
    """How often a model answers what another has answered, and the most times that it could."""
    total = sum(map(len, questions))
    return total - len(set(chain(*questions))), total - max(map(len, questions))
