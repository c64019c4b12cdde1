"""`judge-service table` and `select`, which turn results into a paper's table and into rows to train on."""

import json
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from judge_service.cli import options
from judge_service.cli.local_server import ServeFlag
from judge_service.cli.reporting import JsonFlag, check_share, show_page
from judge_service.cli.terminal import note, say, say_json
from judge_service.errors import InputError
from judge_service.files import check_outputs

if TYPE_CHECKING:
    from judge_service.report.model_table import Cells, ModelTable

Format = Literal["text", "markdown", "latex", "csv"]


def table(
    results: Annotated[
        list[Path], Argument(metavar="RESULTS_OR_FOLDER...", help="What `score --out` wrote.")
    ],
    format_: Annotated[Format, Option("--format", help="LaTeX needs the booktabs package.")] = "text",
    as_json: JsonFlag = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page on which each cell leads to its samples.")
    ] = None,
    match_by: options.MatchBy = None,
    serve: ServeFlag = False,
) -> None:
    """Set models against benchmarks, with intervals and the best of each column marked.

    Example: judge-service table results/ --format latex
    """
    from judge_service.cli.results_file import check_whole
    from judge_service.report.model_table import sort_results, tabulate

    check_whole(results)
    for draft in (draft for folder in results if folder.is_dir() for draft in folder.rglob("*.partial")):
        note(f"Warning: {draft} is left out, since its run stopped early; run `score` again to finish it")
    cells = sort_results(results, match_by)
    check_outputs([html], [file.path for files in cells.files.values() for file in files])
    show_table(tabulate(cells, match_by), cells, format_, as_json, html, serve)


def show_table(
    found: "ModelTable",
    cells: "Cells",
    format_: Format,
    as_json: bool,
    html: Path | None,
    serve: bool = False,
) -> None:
    from judge_service.report.model_table_view import for_a_spreadsheet, for_reading
    from judge_service.report.table import as_csv, as_latex, as_markdown, as_text

    if as_json:
        say_json(found.model_dump_json(indent=2))
    elif format_ == "csv":
        say(as_csv(for_a_spreadsheet(found)))
        for line in found.notes:
            note(line)
    else:
        laid_out = for_reading(found, format_)
        say(
            as_text(laid_out)
            if format_ == "text"
            else (as_latex if format_ == "latex" else as_markdown)(laid_out)
        )
    if html or serve:
        from judge_service.web.table_page import table_page

        show_page(table_page(found, cells), html, serve)


@options.option_group("reading", options.INPUT, "dataset", "mapping", "encoding", "match_by")
def select(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A file that `score --out` wrote.")],
    from_: Annotated[Path, Option("--from", metavar="FILE", help="The file that was scored.")],
    least: Annotated[
        float | None, Option("--min", metavar="X", help="Keep the rows that score X (0 to 1) or more.")
    ] = None,
    best: Annotated[bool, Option("--best", help="Keep the best attempt at each question.")] = False,
    pairs: Annotated[
        bool, Option("--pairs", help="Write each question's best and worst attempts in TRL's layout.")
    ] = False,
    margin: Annotated[
        float | None, Option(metavar="X", help="Make a pair only of scores that are X (0 to 1) apart.")
    ] = None,
    *,
    reading: options.Given,
) -> None:
    """Write rows to train on, as JSON Lines.

    Example: judge-service select results.jsonl --from rollouts.jsonl --pairs --margin 0.3 > pairs.jsonl
    """
    from judge_service import training_rows
    from judge_service.cli.results_file import check_whole
    from judge_service.readers import read_samples
    from judge_service.readers.mapping import parse_mapping
    from judge_service.report import read_results
    from judge_service.report.display import count

    if (best and pairs) or not (best or pairs or least is not None):
        raise InputError("say which rows to write", "give --min X, --best or --pairs")
    if margin is not None and not pairs:
        raise InputError("--margin is the distance between a pair's scores", "give it with --pairs")
    check_share("--min", least or 0)
    check_share("--margin", margin or 0)
    check_whole([results])
    first = next(scored := read_results(results))
    source = read_samples(
        from_,
        mapping=parse_mapping(reading.pop("mapping", [])),
        transcripts=any(metric.reviews == "transcript" for metric in first.setup.metrics.values()),
        **reading,
    )
    rows = training_rows.join_scores(chain([first], scored), source, str(from_))
    if pairs:
        written = training_rows.preference_pairs(rows, margin or 0, least)
    else:
        kept = rows if least is None else training_rows.reaching(rows, least)
        kept = training_rows.best_attempts(kept) if best else kept
        written = [row.row for row in kept]
        if any(row.record is None for row in kept):
            note(f"Where a sample is not one row of {from_}, it is written in judge-service's own layout.")
    for row in written:
        say_json(json.dumps(row, ensure_ascii=False, default=str))
    note(f"Wrote {count(len(written), 'pair' if pairs else 'row')} from {count(len(rows), 'scored sample')}.")
