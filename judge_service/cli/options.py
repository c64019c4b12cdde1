"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Rubric = Annotated[
    str, Option("--rubric", "-r", metavar="NAME|PATH", help="A built-in name, or a YAML file.")
]
Metrics = Annotated[str | None, Option(metavar="A,B", help="Run only these metrics.")]

Dataset = Annotated[Path | None, Option(metavar="FILE", help="Questions and targets, joined by id.")]
Map = Annotated[
    list[str] | None,
    Option("--map", metavar="FIELD=COLUMN", help="Name a column, as in output=response.text."),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The files' encoding, such as cp1254.")]
Images = Annotated[
    Path | None, Option(metavar="DIR", exists=True, file_okay=False, help="Local copies of the images.")
]
NoImages = Annotated[bool, Option("--no-images", help="Judge the text alone.")]

Judge = Annotated[
    list[str] | None,
    Option(
        metavar="MODEL",
        help="A LiteLLM name, local or local:PATH.gguf. Several make a panel. [env: JUDGE_MODEL]",
    ),
]
JudgeUrl = Annotated[str | None, Option(metavar="URL", help="The judge's server. [env: JUDGE_URL]")]
Concurrency = Annotated[
    int | None, Option(metavar="N", help="The most calls at once to a judge. [default: 8; local: 1]")
]
Split = Annotated[
    bool | None,
    Option("--split/--no-split", help="Ask each criterion in a call of its own. [default: only for local]"),
]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="The deadline of one call. [default: 120; local: 1800]")
]
