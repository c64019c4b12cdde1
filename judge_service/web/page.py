"""A page of tables and sample cards, as one HTML file that loads nothing from outside."""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from judge_service.files import write_whole
from judge_service.report import tags
from judge_service.report.summary import Doubt
from judge_service.report.table import Note, Table
from judge_service.web import STATIC
from judge_service.web.card_store import CardStore

# A browser drops or obeys these, and a reader should see that they are there.
_HIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


class Filter(NamedTuple):
    """A list to choose from. `options` gives the label of each tag."""

    name: str
    options: dict[str, str]


@dataclass
class Page:
    """All that one page shows. A table with no title of its own gets `table_title`.

    Attributes:
        score: A headline figure, what it is out of, and a line under it.
        top: The end of the scale on which bars are plotted.
        serve_command: The command that serves the page, for when its cards do not fit in one file.
    """

    title: str
    subtitle: str
    tables: Sequence[Table]
    cards: CardStore
    serve_command: str
    table_title: str = ""
    cards_title: str = "Samples"
    score: tuple[str, str, str] | None = None
    top: float = 1
    doubts: Sequence[Doubt] = ()
    notes: Sequence[Note] = ()
    filters: list[Filter] = field(default_factory=list)
    footer: str = ""

    def write(self, path: Path) -> None:
        with write_whole(path) as file:
            file.writelines(self.html())

    def html(self, is_served: bool = False) -> Iterator[str]:
        """The page, piece by piece. One that is served holds no cards, and asks its server for them."""
        style, card, page = (
            "".join(map(_static, names)) for names in (["page.css", "card.css"], ["card.js"], ["page.js"])
        )
        # Here the two scripts are one, so the card's exports are plain declarations.
        script = re.sub("(?m)^export ", "", card) + page
        kinds = sorted(tag for tag in self.cards.tags if tag.startswith(tags.kind("")))
        parts = _template().generate(
            page=self,
            is_served=is_served,
            kinds={tag: tag.removeprefix(tags.kind("")) for tag in kinds},
            doubt_tag=tags.doubt,
            style=style,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        return (_HIDDEN.sub(lambda found: ascii(found[0])[1:-1], part) for part in parts)


def _static(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"thousands": "{:,}".format, "percent": "{:.2%}".format}
    return environment.get_template("page.html")
