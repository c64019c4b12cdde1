"""The word lists in `languages/`, which has one file for each language. Its README explains the keys."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal


@cache
def _files() -> dict[str, dict[str, Any]]:
    paths = sorted(Path(__file__).with_name("languages").glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text(encoding="utf-8")) for path in paths}


def languages(table: Literal["reply", "choice", "answer"]) -> dict[str, dict[str, Any]]:
    """One table of each language that has it, by the language's code."""
    return {code: tables[table] for code, tables in _files().items() if table in tables}


def reply_words(*keys: str) -> list[str]:
    """The entries under these keys of `[reply]`, in every language, since a reply may mix languages."""
    return [entry for table in languages("reply").values() for key in keys for entry in table.get(key, [])]


def any_word(*keys: str) -> str:
    """A pattern that matches any of `reply_words`, in any case."""
    return f"(?i:{'|'.join(reply_words(*keys))})"
