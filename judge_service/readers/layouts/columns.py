"""Which column of a table holds which field."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from judge_service.errors import InputError
from judge_service.readers.formats.document import Document
from judge_service.readers.names import NAMES, fold

_OPTION = re.compile(r"(?:option|choice|opt|answer|secenek|sik|选项)?([a-z])|(?:option|choice|opt)(\d\d?)")
_NEVER_GUESSED = ("id", "output", "target")
_CITATIONS = ("reference", "references")  # beside an `answer`, these may only say where it is from


class Columns:
    """The user's mapping comes first, then the layout's fixed columns, then the common names.

    `found` has each field's column or path, and `used` the columns that are not metadata.
    """

    def __init__(
        self,
        document: Document,
        fields: Sequence[str],
        fixed: Mapping[str, str],
        mapping: Mapping[str, str],
        left_out: Iterable[str],
    ) -> None:
        self._document = document
        spelling = {fold(column): column for column in document.columns}
        self.found = {field: spelling[fold(name)] for field, name in fixed.items() if fold(name) in spelling}
        for field, path in mapping.items():
            if field in fields:
                self.found[field] = path if path in document.columns else spelling.get(fold(path), path)
        self.used = {"metadata", *(spelling.get(fold(name), name) for name in left_out)}
        for path in self.found.values():
            self.used |= {path, spelling.get(fold(path.partition(".")[0]), path)}
        for field in fields:
            if field not in self.found and (column := self._find(field)):
                self.found[field] = column
                self.used.add(column)
        self.options = [] if "choices" in self.found else option_columns(self._unused())
        self.used.update(self.options)

    def _unused(self) -> list[str]:
        return [column for column in self._document.columns if column not in self.used]

    def _find(self, field: str) -> str | None:
        for rank in NAMES[field]:
            columns = [column for column in self._unused() if fold(column) in rank]
            if field == "target" and any(fold(column) in _CITATIONS for column in columns):
                columns += [column for column in self._unused() if fold(column) == "answer"]
            if len(columns) > 1 and field in _NEVER_GUESSED:
                either = " or ".join(f'"{column}"' for column in columns)
                flags = " or ".join(f"--map {field}={shlex.quote(column)}" for column in columns)
                raise InputError(f"{self._document.name}: {either} could be the {field}; give {flags}")
            if columns:
                return columns[0]
        return None


def option_columns(columns: list[str]) -> list[str]:
    """The columns that hold one option each, in order: `A`, `B`, or `option_a`, or `choice1`."""
    found = {match[1] or int(match[2]): name for name in columns if (match := _OPTION.fullmatch(fold(name)))}
    for labels in ("abcdefghijklmnopqrstuvwxyz", range(26), range(1, 27)):
        run = []
        for label in labels:
            if label not in found:
                break
            run.append(found[label])
        if len(run) > 1:
            return run
    return []
