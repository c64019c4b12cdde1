"""Numbers and names, as tables show them."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from judge_service.report.summary import Interval

NOTHING = "-"


@dataclass(frozen=True)
class Scale:
    """Shows values from 0 to 1 on a rubric's scale."""

    top: float = 1
    signed: bool = False

    def number(self, value: float | None) -> str:
        if value is None:
            return NOTHING
        return f"{value * self.top:{'+' if self.signed else ''}z.{2 if self.top >= 10 else 3}f}"

    def interval(self, interval: Interval | None) -> str:
        return NOTHING if interval is None else f"{self.number(interval[0])} to {self.number(interval[1])}"


def count(n: int, noun: str) -> str:
    """Write a number with its noun, as in `1 error` or `1,200 errors`."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def tidy(name: str) -> str:
    """Normalise a name's Unicode form and spacing, so that names that look the same are equal."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", name.replace("\u200b", "").replace("\ufeff", ""))
    return " ".join(name.split())


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """Return a key shared by names that differ only in case or width. Turkish İ, I, i and ı are one."""
    narrow = (
        unicodedata.normalize("NFKC", char) if unicodedata.east_asian_width(char) in "FH" else char
        for char in name
    )
    return tidy("".join(narrow)).replace("İ", "i").casefold().replace("ı", "i")


def shorten(text: object, most: int = 60) -> str:
    """One line of at most `most` characters, with nothing in it that a terminal would obey."""
    line = " ".join(str(text).split())
    line = line if len(line) <= most else f"{line[: most // 2 - 2]}...{line[-(most // 2 - 1) :]}"
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in line)
