"""`judge-service rubric`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from judge_service.cli.exits import CHECK_FAILED
from judge_service.cli.rubric_probe import probe
from judge_service.cli.rubric_show import show
from judge_service.cli.rubric_test import test
from judge_service.cli.terminal import note, say, say_json
from judge_service.errors import InputError

if TYPE_CHECKING:
    from judge_service.rubric import Catalog


app = typer.Typer(no_args_is_help=True, help="Write, check and try rubrics.")


def list_() -> None:
    """List the rubrics that can be used by name."""
    from judge_service.report.display import align
    from judge_service.rubric.describe import judge_use

    catalog = _catalog()
    rows = [("name", "from", "needs a judge", "description")]
    for name in catalog.names():
        try:
            rubric = catalog.get(name)
            rows.append(
                (name, catalog.origin(name), judge_use(rubric), " ".join((rubric.description or "").split()))
            )
        except InputError as error:
            rows.append((name, catalog.origin(name), "-", f"cannot be used: {str(error).splitlines()[0]}"))
    say("\n".join(align(rows, left=4)))
    note("\n`judge-service rubric show NAME` says what one needs from a sample.")


def new(
    path: Annotated[Path, Argument(metavar="PATH", help="The file to write, such as tone.yaml.")],
    source: Annotated[
        str | None, Option("--from", metavar="NAME|PATH", help="Start from a copy of this rubric.")
    ] = None,
) -> None:
    """Write a commented rubric to start from. It never overwrites a file."""
    from judge_service.authoring.new import write_new
    from judge_service.rubric.catalog import is_path
    from judge_service.rubric.load import read_text

    text = None
    if source is not None:
        catalog = _catalog()
        catalog.resolve(source)  # so that its mistakes are told under its own name
        text = read_text(Path(source)) if is_path(source) else catalog.text(source)
    path = path if path.suffix or path.is_dir() else path.with_suffix(".yaml")
    write_new(path, text)
    say(f"Wrote {path}. Edit it, then run `judge-service rubric check` and `rubric test` on it.")


def check(
    rubrics: Annotated[list[str], Argument(metavar="PATH...", help="Rubric files, or names.")],
) -> None:
    """Report every mistake in a rubric, each with its line and its cure. Exits 1 if there is one."""
    from judge_service.report.display import count
    from judge_service.rubric import RubricError

    catalog, mistakes = _catalog(), 0
    for given in rubrics:
        try:
            rubric = catalog.resolve(given)
        except RubricError as error:
            say(str(error))
            mistakes += len(error.problems)
        else:
            parts = count(len(rubric.metrics), "metric"), count(len(rubric.examples), "example")
            say(f"{given}: valid; {', '.join(parts)}")
    if mistakes:
        note(f"{count(mistakes, 'mistake')}.")
        raise typer.Exit(CHECK_FAILED)


def schema() -> None:
    """Print the JSON Schema of a rubric, by which editors complete one."""
    from judge_service.rubric.schema import rubric_schema

    say_json(json.dumps(rubric_schema(), indent=2))


def _catalog() -> "Catalog":
    from judge_service.rubric import Catalog
    from judge_service.settings import Settings, load_settings

    return Catalog(load_settings(Settings))


app.command("list")(list_)
for command in (show, new, check, test, probe, schema):
    app.command()(command)
