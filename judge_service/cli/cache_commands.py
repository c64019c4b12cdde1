"""`judge-service cache`."""

from collections import Counter
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judge_service.cli.terminal import note, say
from judge_service.errors import InputError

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
    from judge_service.judge.backends.batch_records import UnreadReplies
    from judge_service.settings import Settings, load_settings

    cache = _open()
    if not yes:
        typer.confirm(
            f"Delete every verdict in {cache.store.place}? (--yes skips this)", abort=True, err=True
        )
    cache.store.clear()
    UnreadReplies(load_settings(Settings)).clear()  # They would otherwise become verdicts again.
    say("The cache is empty.")


@app.command()
def export(
    file: File,
    more_results: Annotated[list[Path] | None, typer.Argument(metavar="RESULTS", hidden=True)] = None,
    results: Annotated[
        list[Path] | None, typer.Option(metavar="RESULTS...", help="The runs to export, as --out saved them.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Export every verdict in the cache, of private runs too.")
    ] = False,
) -> None:
    """Write the verdicts of some runs to a file, with which others can score them --offline.

    \b
    judge-service cache export verdicts.jsonl --results run-a.jsonl run-b.jsonl
    """
    from judge_service.files import check_outputs
    from judge_service.judge.cache import entries_behind, export_verdicts
    from judge_service.report import read_results

    if bool(results) == everything or (more_results and not results):
        raise InputError(
            "say which verdicts to export, since their reasons can quote the samples",
            "give either --results with the files that `score --out` saved, or --all for the whole cache",
        )
    # An option takes one value, so the further files after --results arrive as arguments.
    runs = [*(results or ()), *(more_results or ())]
    check_outputs([file], runs)
    if _holds_results(file):
        raise InputError(f"{file} holds results, which this would overwrite", "name the file to write first")
    cache = _open()
    entries = cache.entries() if everything else entries_behind(chain(*map(read_results, runs)), cache)
    say(f"Wrote {export_verdicts(entries, file):,} verdicts to {file}.")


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


def _holds_results(path: Path) -> bool:
    from judge_service.files import is_stream
    from judge_service.report import read_results

    with suppress(InputError):
        return path.is_file() and not is_stream(path) and any(read_results(path))
    return False


def _open() -> "VerdictCache":
    from judge_service.judge.cache import VerdictCache
    from judge_service.settings import Settings, load_settings

    return VerdictCache(load_settings(Settings))
