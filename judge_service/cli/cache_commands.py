"""`judge-service cache`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judge_service.cli.terminal import note, say

if TYPE_CHECKING:
    from judge_service.judge.cache import VerdictCache

app = typer.Typer(no_args_is_help=True, help="Look at, clear or share the judges' cached verdicts.")

File = Annotated[Path, typer.Argument(metavar="FILE")]


@app.command()
def stats() -> None:
    """Count the verdicts of each judge."""
    cache = _open()
    counts = Counter(entry.verdict.model for entry in cache.entries())
    say(f"{counts.total():,} verdicts in {cache.store.place}")
    for model, count in counts.most_common():
        say(f"{count:>10,}  {model}")


@app.command()
def clear(yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False) -> None:
    """Delete every verdict. Scoring the same samples will be paid for again."""
    cache = _open()
    if not yes:
        typer.confirm(
            f"Delete every verdict in {cache.store.place}? (--yes skips this)", abort=True, err=True
        )
    cache.store.clear()
    say("The cache is empty.")


@app.command()
def export(file: File) -> None:
    """Write every verdict to a file, with which others can score --offline."""
    from judge_service.files import check_outputs
    from judge_service.judge.cache import export_verdicts

    check_outputs([file], [])
    say(f"Wrote {export_verdicts(_open().entries(), file):,} verdicts to {file}.")


@app.command("import")
def import_(file: File) -> None:
    """Add the verdicts in a file from `cache export`."""
    from judge_service.judge.cache import import_verdicts

    count, differing = import_verdicts(_open(), file)
    say(f"Imported {count - differing:,} verdicts from {file}.")
    if differing:
        note(
            f"For {differing:,} more the cache keeps a different verdict of its own; "
            "to reproduce the file's scores, import it into an empty JUDGE_HOME."
        )


def _open() -> "VerdictCache":
    from judge_service.judge.cache import VerdictCache
    from judge_service.settings import Settings, load_settings

    return VerdictCache(load_settings(Settings))
