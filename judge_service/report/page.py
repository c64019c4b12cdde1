"""The report as one HTML page that loads nothing from outside."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from judge_service.files import write_whole
from judge_service.report import outline
from judge_service.report.cards import MAX_TEXT, Deck, output_pieces
from judge_service.report.display import Scale
from judge_service.report.groups import make_groupers
from judge_service.report.model import Report
from judge_service.result import Grouping, Result

MAX_ROWS = 500

# A browser drops or obeys these, and a reader should see that they are there.
_HIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


class Page:
    def __init__(self, group_by: Sequence[Grouping] = ()) -> None:
        self._group_by = group_by
        self._deck = Deck()

    def add(self, result: Result) -> None:
        self._deck.add(result)

    def write(self, path: Path, report: Report) -> None:
        cards = self._deck.cards()
        groupers = make_groupers(cards[0].result.setup, self._group_by) if cards else {}
        style, script = (
            files(__package__).joinpath("templates", name).read_text("utf-8") for name in _ASSETS
        )
        parts = (
            _environment()
            .get_template("page.html")
            .generate(
                report=report,
                outline=outline,
                scale=Scale(report.scale),
                cards=cards,
                groupers={name: groupers[name] for name in report.groups},
                output_pieces=output_pieces,
                most_rows=MAX_ROWS,
                style=style,
                script=script,
                script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )
        )
        with write_whole(path) as file:
            file.writelines(_HIDDEN.sub(lambda found: ascii(found[0])[1:-1], part) for part in parts)


_ASSETS = "page.css", "page.js"


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clip": _clip, "thousands": "{:,}".format, "percent": "{:.2%}".format}
    return environment


def _clip(value: Any, most: int = MAX_TEXT) -> str:
    """A value as text. Of a long one, the start and the end: a few-shot prompt ends with its question."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= most:
        return text
    return f"{text[: most // 2]} […{len(text) - most:,} characters left out…] {text[-most // 2 :]}"
