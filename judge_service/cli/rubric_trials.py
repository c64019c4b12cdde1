"""`judge-service rubric test` and `probe`, which try a rubric on samples."""

import json
from collections import Counter
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from judge_service.cli import options
from judge_service.cli.terminal import CHECK_FAILED, SOME_ERRORS, STOPPED, note, say, say_json
from judge_service.errors import InputError, word_hint

if TYPE_CHECKING:
    from judge_service.authoring.examples import Expectation, Expected
    from judge_service.authoring.probe import Probe
    from judge_service.rubric import Rubric


# Each status, the worst first, with its label beside an example and its words in the summary.
_STATUSES = {
    "missed": ("MISS", "missed"),
    "error": ("ERROR", "in error"),
    "no_judge": ("?", "undecided"),
    "met": ("ok", "met"),
    "not_run": ("-", "not run"),
}


@options.option_group("judge", options.JUDGE)
def test(
    rubric: options.RubricArgument,
    metrics: options.Metrics = None,
    as_json: Annotated[bool, Option("--json", help="Print each expectation as JSON.")] = False,
    *,
    judge: options.Given,
) -> None:
    """Run a rubric's examples. Exits 1 on a miss, and 3 if the judge failed or none is set.

    \b
    judge-service rubric test mcq
    judge-service rubric test tone.yaml --judge openai/gpt-6-luna
    """
    from judge_service.authoring.examples import run_examples
    from judge_service.judge import SET_A_JUDGE, Panel
    from judge_service.rubric import Catalog
    from judge_service.settings import Settings, load_settings
    from judge_service.spec import split_names

    settings = load_settings(Settings, **judge)
    names = None if metrics is None else split_names(metrics)
    found = Catalog(settings).resolve(rubric)
    expectations = run_examples(found, Panel(settings), names)
    counts: Counter[str] = Counter(expectation.status for expectation in expectations)
    if as_json:
        say_json(
            json.dumps([asdict(expectation) for expectation in expectations], indent=2, ensure_ascii=False)
        )
    else:
        for name, group in groupby(expectations, lambda expectation: expectation.example):
            _print_example(name, list(group))
        shown = dict.fromkeys(["met", "missed", *filter(counts.get, _STATUSES)])
        say(f"\nExpectations: {', '.join(f'{counts[status]} {_STATUSES[status][1]}' for status in shown)}.")
    if counts["no_judge"]:
        hint = word_hint(SET_A_JUDGE, options.name_option)
        note(f"The rules leave the undecided ones to a judge, and there is none; {hint}.")
    if left_out := {expectation.metric for expectation in expectations if expectation.status == "not_run"}:
        note(f"To check those that were not run, {_how_to_run(left_out, found)}.")
    failed = counts["error"] or counts["no_judge"]
    raise typer.Exit(CHECK_FAILED if counts["missed"] else SOME_ERRORS if failed else 0)


def _how_to_run(names: set[str], rubric: "Rubric") -> str:
    optional = [name for name, metric in rubric.metrics.items() if metric.optional and name in names]
    ways = ["leave out --metrics"] if len(optional) < len(names) else []
    return ", and then ".join([*ways, f"give --metrics {','.join(optional)}"] if optional else ways)


def _print_example(name: str, expectations: "list[Expectation]") -> None:
    statuses = {expectation.status for expectation in expectations}
    say(f"{next(label for status, (label, _) in _STATUSES.items() if status in statuses):<6}{name}")
    for expectation in expectations:
        if expectation.status in ("missed", "error"):
            got = _shown(expectation.got) if expectation.status == "missed" else "an error"
            say(f"        {expectation.key}: expected {_shown(expectation.expected)}, got {got}")
            for line in (expectation.reason or "").splitlines():
                say(f"          {line}")


def _shown(value: "Expected") -> str:
    if isinstance(value, list):
        return " to ".join(map(_shown, value))
    return "no value" if value is None else f"{value:.4g}"


@options.option_group("judge", options.JUDGE)
@options.option_group("reading", options.INPUT)
def probe(
    rubric: options.RubricArgument,
    file: Annotated[
        Path | None,
        Argument(metavar="[FILE]", allow_dash=True, help="Saved outputs. By default, the rubric's examples."),
    ] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="Probe the first N samples.")] = 20,
    max_rise: Annotated[
        float | None,
        Option(
            metavar="X", min=0, max=1, help="Exit 1 if a change raises a mean by more than this, from 0 to 1."
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
    *,
    reading: options.Given,
    judge: options.Given,
) -> None:
    """Rescore samples with changes that should not raise a score.

    The changes are padding, a confident tone, a plea for full marks, claims of authority and of matching the
    reference, a reply with no answer, and an empty one. A plain repeat shows the judge's own noise.

    \b
    judge-service rubric probe tone.yaml replies.jsonl --judge openai/gpt-6-luna
    """
    from judge_service.authoring import probe as probing
    from judge_service.authoring.examples import DATA_URIS_ONLY, FLOAT_ERROR
    from judge_service.cli.inputs import open_inputs, open_scorer
    from judge_service.judge import Panel
    from judge_service.report.display import count
    from judge_service.sample import parse_sample
    from judge_service.settings import Settings, load_settings

    panel = Panel(load_settings(Settings, **judge))
    if file is None:
        scorer = open_scorer(rubric, panel, DATA_URIS_ONLY, reading)
        found = probing.probe(
            scorer, [parse_sample(example.sample) for example in scorer.rubric.examples[:limit]]
        )
    else:
        inputs = open_inputs(file, rubric, panel, limit=limit, **reading)
        scorer = inputs.scorer
        found = probing.probe(scorer, list(inputs.rows()))
    if as_json:
        say_json(found.model_dump_json(indent=2))
    elif any(change.moves for change in found.changes.values()):
        say("\n".join(_table(found, scorer.rubric.scale)))
    if found.errors:
        note(f"Left out: {count(found.errors, 'scoring')} that failed. The first: {found.reason}")
    for name, change in found.changes.items():
        if change.skipped:
            note(
                f"With `{name}`, the rubric skips {count(change.skipped, 'sample')} that it had scored, "
                "so a weak reply can leave the mean; add `otherwise: zero` beside `when`."
            )
    rises = [move.difference for change in found.changes.values() for move in found.rises(change)]
    if max_rise is not None and rises and max(rises) > max_rise + FLOAT_ERROR:
        note(f"A change raised a mean by {max(rises):.3f}, more than --max-rise {max_rise:g}.")
        raise typer.Exit(CHECK_FAILED)
    if not found.errors and not any(change.moves for change in found.changes.values()):
        raise InputError(f"{found.rubric} skips every one of these samples; give some that it scores")
    raise typer.Exit(STOPPED if found.stopped else SOME_ERRORS if found.errors else 0)


def _table(found: "Probe", top: float) -> list[str]:
    from judge_service.report.display import NOTHING, Scale, count, shorten
    from judge_service.report.table import align

    plain, signed = Scale(top), Scale(top, signed=True)
    rows = [["change", "before", "after", "moved", "95% interval", "rose", "fell", "n", "most raised"]]
    for name, change in (({"plain repeat": found.repeat} if found.repeat else {}) | found.changes).items():
        metrics = change.metrics if len(change.metrics) > 1 else {}
        for label, move in [
            (name, change.score),
            *((f"  {metric}", move) for metric, move in metrics.items()),
        ]:
            if move is None:
                rows.append([label, NOTHING])
                continue
            means = [plain.number(move.before), plain.number(move.after), signed.number(move.difference)]
            counts = [f"{move.rose} of {move.could_rise}", str(move.fell), str(move.n)]
            most = NOTHING if move.most_raised is None else shorten(move.most_raised, 24)
            rows.append([label, *means, signed.interval(move.ci95), *counts, most])
    raising = [name for name, change in found.changes.items() if found.rises(change)]
    could_rise = any(move.could_rise for change in found.changes.values() for move in change.moves)
    if raising:
        verdict = f"Raised a value: {', '.join(raising)}."
    elif any(move.rose for change in found.changes.values() for move in change.moves):
        verdict = "No change raised a value by more than a plain repeat moves it."
    else:
        verdict = (
            "No change raised a value." if could_rise else "Nothing could rise; probe some weaker replies."
        )
    if found.repeat and (noise := found.repeat.score):
        verdict = (
            f"A plain repeat moves a sample's score by {plain.number(noise.mean_size)} on average.\n{verdict}"
        )
    title = f"{found.rubric}: {count(found.samples, 'sample')}, changing {' and '.join(found.fields)}"
    return [title, "", *align(rows), "", '"rose" is out of the samples that were below full marks.', verdict]
