"""The command line. Each command parses, calls and prints, and imports its work only when it runs."""

import io
import sys
from typing import Annotated

import typer

from judge_service.cli import cache_commands, rubric_commands
from judge_service.cli.analysis import calibrate, compare
from judge_service.cli.doctor import doctor
from judge_service.cli.options import name_option, with_plugins
from judge_service.cli.reporting import report
from judge_service.cli.review import review
from judge_service.cli.score import score
from judge_service.cli.serve import serve, worker
from judge_service.cli.tables_and_rows import select, table
from judge_service.cli.terminal import BAD_INPUT, STOPPED, explain, is_disk_full, note, say
from judge_service.cli.versus_command import versus
from judge_service.errors import InputError, StoreError
from judge_service.version import VERSION

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (score, versus, serve, worker, report, compare, table, select, review, calibrate, doctor):
    reads_rubrics = command not in (report, compare, table, select, calibrate)
    app.command()(with_plugins(command) if reads_rubrics else command)
app.add_typer(rubric_commands.app, name="rubric")
app.add_typer(cache_commands.app, name="cache")


def _show_version(asked: bool) -> None:
    if asked:
        say(f"judge-service {VERSION}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Score what language models wrote, with evidence for every score.

    \b
    judge-service score outputs.jsonl --rubric mcq
    """


def main() -> None:
    """The one place where errors become messages and exit codes."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would take the old code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="judge-service")
    except InputError as error:
        note(f"error: {error.describe(name_option)}")
        sys.exit(BAD_INPUT)
    except StoreError as error:
        note(f"error: {error}")
        sys.exit(STOPPED)
    except OSError as error:
        note(f"error: {explain(error)}")
        sys.exit(STOPPED if is_disk_full(error) else BAD_INPUT)
