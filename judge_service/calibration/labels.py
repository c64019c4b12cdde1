"""Reading a file of labels: which sample and subject each is about, and its value from 0 to 1.

A subject is what was labelled: `score`, a metric, or a criterion as `METRIC.criterion`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import chain
from typing import Any, NamedTuple

from judge_service.errors import InputError, suggest
from judge_service.report.display import fold, shorten, tidy

SCORE = "(score)"  # No metric can have this name. Users write it as `score`, unless a metric is named so.

_YES = "true yes y correct right pass doğru evet 是 对 正确"
_NO = "false no n incorrect wrong fail yanlış hayır 否 错 错误"
_WORDS = dict.fromkeys(fold(_YES).split(), 1.0) | dict.fromkeys(fold(_NO).split(), 0.0)
_PICKED = {"": 0.0, "random": 0.0, "hand": 1.0, "example": 1.0, "test": 1.0} | _WORDS
_USES = ("example", "test")
_MARK = r"(\d+(?:\.\d+)?(?:e[-+]\d\d)?)"
_MARK_OF_TOP = re.compile(f"{_MARK} of {_MARK}")  # Unlike 3/5, it is never taken for a date.
_OWN_COLUMNS = {
    "id",
    "attempt",
    "label",
    "metric",
    "criterion",
    "picked",
    "revised",
    "output_hash",
    "note",
    "labeller",
}


LabelRows = Iterable[tuple[str, Mapping[str, Any]]]


class Label(NamedTuple):
    """One label as it was written. `is_plain` means that the file did not name its subject."""

    location: str
    id: str
    attempt: int | None
    subject: str
    text: str
    is_plain: bool = False
    output_hash: str | None = None  # Of the text that was labelled, where the file records it.
    labeller: str = ""
    note: str = ""


class LabelScale(NamedTuple):
    """How a subject is marked: by named `levels`, each with its value, or from 0 to `top`."""

    top: float
    levels: Mapping[str, float]
    is_criterion: bool = False
    is_preference: bool = False  # A label says which of two replies is better.
    inverted: bool = False  # The marks are those of a metric's only criterion, where lower is better.
    bottom: float = 0


class _Row(NamedTuple):
    location: str
    id: str
    attempt: int | None
    cells: dict[str, str]


class LabelsFile:
    """The rows of one or more files of labels, each row with its location. A blank label is no label.

    Of several files, each that names no `labeller` counts as one labeller's.

    Attributes:
        ids: The ids that the rows name.
        picked: The id and attempt of each sample that was not drawn at random.
        used: Those of each sample that was made an example or a test of some rubric.
        warnings: What the reader should know about how the file was read.
    """

    def __init__(self, *files: LabelRows) -> None:
        self._files = [[row for at, cells in rows if (row := _parse_row(at, cells))] for rows in files]
        rows = list(chain(*self._files))
        self.ids = {row.id for row in rows}
        marked = [row for row in rows if _is_picked(row)]
        self.used = {(row.id, row.attempt) for row in marked if fold(row.cells["picked"]) in _USES}
        self.picked = {(row.id, row.attempt) for row in marked if fold(row.cells["picked"]) not in _USES}
        self.warnings: list[str] = []

    def labels(self, subjects: Collection[str], only: str | None = None) -> list[Label]:
        """Return the labels, given the subjects that the results have.

        Args:
            subjects: Every name that a row or a column may use.
            only: The subject of labels that name none. Labels of other subjects are then left out.

        Raises:
            InputError: If there is no label, a subject is unknown, or a sample has two labels for one.
        """
        only = only and _resolve(only, subjects, "")
        found = []
        for number, rows in enumerate(self._files, 1):
            names = list(dict.fromkeys(name for row in rows for name in row.cells))
            columns = {} if only and "label" in names else dict(self._subject_columns(names, subjects))
            labeller = f"file {number}" if len(self._files) > 1 else ""
            own = [label for row in rows for label in _labels_in(row, columns, subjects, only, labeller)]
            if not (own := [label for label in own if only in (None, label.subject)]):
                raise InputError(
                    f"the labels {labeller or 'file'} holds no label{f' for {only}' if only else ''} "
                    f"among {shorten(', '.join(names), 200)}; "
                    'give each row an "id", and a "label" or a column named after each criterion'
                )
            found += own
        _refuse_repeats(found)
        return found

    def _subject_columns(self, columns: list[str], subjects: Collection[str]) -> Iterator[tuple[str, str]]:
        # A spreadsheet of results has columns named after the score and the metrics, which are no labels.
        if "label" in columns or {"status", "score"} <= set(columns):
            subjects = [name for name in subjects if "." in name]
        spellings = [name.rpartition(".")[2] for name in subjects] + list(subjects)
        for column in columns:
            if column in _OWN_COLUMNS:
                continue
            if _matches(column, subjects):
                yield column, _resolve(column, subjects, "in the labels file, ")
            elif near := get_close_matches(column, spellings, n=1, cutoff=0.75):
                self.warnings.append(f'the column "{shorten(column)}" is not read; did you mean "{near[0]}"?')


def _labels_in(
    row: _Row, columns: Mapping[str, str], subjects: Collection[str], only: str | None, labeller: str
) -> Iterator[Label]:
    """A row's labels: that in its `label` column, and those in the `columns` named for subjects."""
    cells = row.cells
    about = cells.get("output_hash"), cells.get("labeller") or labeller, cells.get("note", "")
    if text := cells.get("label"):
        name = ".".join(filter(None, map(cells.get, ("metric", "criterion"))))
        subject = _resolve(name, subjects, f"{row.location}: ") if name else only or SCORE
        yield Label(*row[:3], subject, text, not name, *about)
    for column, subject in columns.items():
        if text := cells.get(column):
            yield Label(*row[:3], subject, text, False, *about)


def read_values(labels: Sequence[tuple[Label, LabelScale]], warnings: list[str]) -> list[float]:
    """Turn one subject's labels into values from 0 to 1.

    Numbers are all read one way: as marks if any is above 1, or if they are whole and the file names
    a criterion; otherwise as shares. Where that is a close call, a line is added to `warnings`.

    Raises:
        InputError: If a label is not on its subject's scale.
    """
    if labels[0][1].is_preference:
        return [_preference(label, scale) for label, scale in labels]
    levels = [_level(label, scale) for label, scale in labels]
    if None not in levels:
        return [level for level in levels if level is not None]
    numbers = [number for label, _ in labels if (number := _number(label.text)) is not None]
    first, scale = labels[0]
    largest, whole = max(numbers, default=0), all(number.is_integer() for number in numbers)
    as_marks = largest > 1 or (whole and scale.is_criterion and not first.is_plain)
    if 1 < largest <= scale.top / 10:  # Marks from 1 to 5 are not points out of 100.
        as_marks = False
    if largest == 1 and whole and scale.is_criterion and scale.top > 1 and not scale.levels:
        reading = f"a mark of 1 out of {scale.top:g}" if as_marks else "full marks"
        warnings.append(f"no label of {first.subject} is above 1, and 1 was read as {reading}")
    return [_value(label, scale, as_marks) for label, scale in labels]


def is_mark(label: Label, scale: LabelScale) -> bool:
    """Whether a label is a level or a mark of a criterion that has more than two, and so no yes or no."""
    if scale.top <= 1:
        return False
    if (number := _number(label.text)) is None:
        # On a score, a "no" means a fail, even if its only criterion has a level of that name.
        return _level(label, scale) is not None and (scale.is_criterion or fold(label.text) not in _WORDS)
    return scale.is_criterion and (number > 1 or not label.is_plain)


def id_text(value: Any) -> str:
    """Return a cell as text. A spreadsheet saves the id 7 as 7.0, and a data frame a blank as NaN.

    An apostrophe that keeps a spreadsheet from running the cell as a formula is no part of it.
    """
    if value is None or value != value:
        return ""
    return re.sub(r"^(\d+)\.0+$|^'\s*(?=[-=+@])", r"\1", tidy(str(value)))


def _parse_row(location: str, row: Mapping[str, Any]) -> _Row | None:
    if not isinstance(row, Mapping):
        raise InputError(f'{location}: a row is an object, such as {{"id": 1, "label": true}}')
    cells = {tidy(str(name)).lower(): id_text(value) for name, value in row.items()}
    if not any(cells.values()):
        return None
    if "labeler" in cells:  # This is the American spelling.
        cells.setdefault("labeller", cells.pop("labeler"))
    if not cells.get("id"):
        columns = shorten(", ".join(cells), 200)
        raise InputError(f'{location}: no "id" among {columns}; give each row an id and a label')
    attempt = cells.get("attempt")
    if attempt and not (attempt.isdecimal() and len(attempt) < 10):
        raise InputError(f'{location}: the attempt "{shorten(attempt)}" is not a whole number; count from 0')
    return _Row(location, cells["id"], int(attempt) if attempt else None, cells)


def _is_picked(row: _Row) -> bool:
    text = row.cells.get("picked", "")
    if (picked := _PICKED.get(fold(text), _number(text))) not in (0, 1):
        raise InputError(
            f'{row.location}: "picked" is "{shorten(text)}"; '
            "write hand, example or test, or leave it blank for a sample that was drawn at random"
        )
    return bool(picked)


def _matches(name: str, subjects: Collection[str]) -> list[str]:
    """A criterion may be named without its metric."""
    whole = [subject for subject in subjects if fold(subject) == fold(name)]
    if not whole and fold(name) == "score" and SCORE in subjects:
        return [SCORE]
    return whole or [subject for subject in subjects if fold(subject.partition(".")[2]) == fold(name)]


def _resolve(name: str, subjects: Collection[str], where: str) -> str:
    if name in subjects:
        return name
    if not (found := _matches(name, subjects)):
        known = [subject.strip("()") for subject in subjects]
        raise InputError(f'{where}the results have no "{shorten(name)}"; {suggest(name, known)}')
    if len(found) > 1:
        raise InputError(f'{where}several metrics have "{name}"; write {" or ".join(found)}')
    return found[0]


def _refuse_repeats(labels: Iterable[Label]) -> None:
    seen: defaultdict[tuple[str, str, str], list[Label]] = defaultdict(list)
    for label in labels:
        for other in seen[label.id, label.subject, label.labeller]:
            if None in (label.attempt, other.attempt) or label.attempt == other.attempt:
                raise InputError(
                    f'{label.location}: id "{shorten(label.id)}" already has a label ({other.location}); '
                    "keep one label a sample, or tell the rows apart with an attempt or a labeller column"
                )
        seen[label.id, label.subject, label.labeller].append(label)


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def level_name(label: Label, scale: LabelScale) -> str | None:
    """Return the named mark that a label gives, as the rubric spells it."""
    # On a metric or the score, a plain yes means good, whatever its only criterion calls a yes.
    if scale.inverted and fold(label.text) in _WORDS:
        return None
    return next((name for name in scale.levels if fold(name) == fold(label.text)), None)


def _level(label: Label, scale: LabelScale) -> float | None:
    value = scale.levels[name] if (name := level_name(label, scale)) else None
    if value is None and (found := _MARK_OF_TOP.fullmatch(label.text)):
        mark, top = map(float, found.groups())
        value = mark / top if mark <= top > 0 else None
    return 1 - value if value is not None and scale.inverted else value


def _preference(label: Label, scale: LabelScale) -> float:
    """A, B, 1 and 2 do not say which reply they mean, so a number is always the output's share of a win."""
    for value in (scale.levels.get(label.text), _level(label, scale), _WORDS.get(fold(label.text))):
        if value is not None:
            return value
    if (number := _number(label.text)) is not None and 0 <= number <= 1:
        return number
    raise InputError(
        f'{label.location}: the label "{shorten(label.text)}" does not say which reply is better; '
        f"write one of: {shorten(', '.join(scale.levels), 300)}; or 1, 0.5 or 0 for a win, a tie or a loss"
    )


def _value(label: Label, scale: LabelScale, as_marks: bool) -> float:
    if (number := _number(label.text)) is None:
        if (value := _level(label, scale)) is not None or (value := _WORDS.get(fold(label.text))) is not None:
            return value
    elif as_marks and not scale.levels and scale.bottom <= number <= scale.top:
        return 1 - number / scale.top if scale.inverted else number / scale.top
    elif number > 1 and (value := _level(label, scale)) is not None:
        return value
    elif 0 <= number <= 1 and not (as_marks and number < scale.bottom):
        return value if as_marks and (value := _level(label, scale)) is not None else number
    if scale.levels:
        problem, hint = "a level", f"write one of: {shorten(', '.join(scale.levels), 200)}"
    else:
        problem = f"from {scale.bottom:g} to {scale.top:g}" if as_marks else "from 0 to 1"
        hint = "write true, false, or a share such as 0.75 (on a scale from 1 to 5, that is (mark - 1) / 4)"
        hint = f"write marks from {scale.bottom:g} to {scale.top:g}" if as_marks and scale.top > 1 else hint
    subject = label.subject.strip("()")
    raise InputError(
        f'{label.location}: the label "{shorten(label.text)}" for {subject} is not {problem}; {hint}'
    )
