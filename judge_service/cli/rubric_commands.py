"""`judge-service rubric`: the commands that list, explain, write and check rubrics."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from judge_service.cli import options
from judge_service.cli.rubric_trials import probe, test
from judge_service.cli.rubric_writing import draft, tune
from judge_service.cli.terminal import BAD_INPUT, CHECK_FAILED, note, say, say_json
from judge_service.errors import InputError

if TYPE_CHECKING:
    from judge_service.result import MetricResult, Result
    from judge_service.rubric import Catalog


@options.option_group("judge", options.JUDGE)
@options.option_group("reading", options.INPUT)
def show(
    rubric: options.RubricArgument,
    prompt: Annotated[
        str | None,
        Option(
            metavar="SAMPLE",
            help="Print what the judge would be sent for this JSON, or a file's first sample.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the rubric, or the prompts, as JSON.")] = False,
    *,
    reading: options.Given,
    judge: options.Given,
) -> None:
    """Explain a rubric, or print its prompts. No judge is needed or called.

    \b
    judge-service rubric show mia-bench
    judge-service rubric show tone.yaml --prompt '{"input": "Hello?", "output": "Hi."}'
    """
    from judge_service.rubric import Catalog
    from judge_service.rubric.describe import describe
    from judge_service.settings import Settings, load_settings

    settings = load_settings(Settings, **judge)
    if prompt is None:
        found = Catalog(settings).resolve(rubric)
        if as_json:
            say_json(found.model_dump_json(indent=2, exclude_defaults=True))
        else:
            say("\n".join(describe(found)))
        return

    from judge_service.cli.inputs import open_inputs, open_scorer
    from judge_service.judge import ImageAccess, Panel
    from judge_service.judge.backends.counting import PromptLog

    settings = settings.model_copy(update={"model": settings.model or ("openai/any",)})
    panel = Panel(settings, log := PromptLog(settings))
    if prompt.lstrip().startswith("{"):
        images = ImageAccess(folder=Path.cwd(), copies=reading.get("images"))
        results = [open_scorer(rubric, panel, images, reading).score(_parse(prompt))]
    else:
        inputs = open_inputs(Path(prompt), rubric, panel, limit=1, **reading)
        results = inputs.scorer.score_many(inputs.rows())
    if as_json:
        say_json(json.dumps(log.requests, indent=2, ensure_ascii=False))
    else:
        _print(log.requests)
    _explain_the_rest(results)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'--prompt: this is not JSON ({error}); write {{"output": "..."}}, or give a file'
        ) from None


def _print(requests: list[dict[str, Any]]) -> None:
    for number, request in enumerate(requests, 1):
        call = f"call {number} of {len(requests)}"
        for message in request["messages"]:
            say(f"===== {call}: {message['role']} =====")
            content = message["content"]
            parts: list[Any] = [{"text": content}] if isinstance(content, str) else content
            for part in parts:
                say(part["text"] if "text" in part else f"[image: {part['image_url']['url'][:40]}...]")
        if request["schema"]:
            say(f"===== {call}: the reply's schema =====")
            say_json(json.dumps(request["schema"], ensure_ascii=False))


def _explain_the_rest(results: "list[Result]") -> None:
    """Say why each metric that makes no call makes none."""
    if not results:
        raise InputError("--prompt: the file holds no sample; give one that does")
    for name, metric in results[0].metrics.items():
        if metric.kind:
            note(f"error: {name}: {metric.reason}")
        elif not _called_a_judge(metric, results[0].setup.metrics[name].judge == "always"):
            note(f"{name} sends nothing to a judge: {metric.reason or 'the rules decide it'}")
    if any(metric.kind for metric in results[0].metrics.values()):
        raise typer.Exit(BAD_INPUT)


def _called_a_judge(metric: "MetricResult", always_asks: bool) -> bool:
    if metric.evidence:
        return bool(metric.evidence.verdicts)
    # The judge grader keeps no evidence for the marks that stand in for a judge's in a dry run.
    return always_asks and metric.status == "scored" and metric.reason is None


app = typer.Typer(no_args_is_help=True, help="Write, check and try rubrics.")


def list_() -> None:
    """List the rubrics that can be used by name."""
    from judge_service.report.table import align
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

    text = None if source is None else _catalog().source(source)
    path = path if path.suffix or path.is_dir() else path.with_suffix(".yaml")
    write_new(path, text)
    say(f"Wrote {path}. Edit it, then run `judge-service rubric check` and `rubric test` on it.")


def check(
    rubrics: Annotated[list[str], Argument(metavar="PATH...", help="Rubric files, or names.")],
) -> None:
    """Report every mistake in a rubric, each with its line and its hint. Exits 1 if there is one."""
    from judge_service.report.display import count
    from judge_service.rubric import RubricError
    from judge_service.rubric.warnings import rubric_warnings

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
            for warning in rubric_warnings(rubric):
                note(f"Warning: {given}: {warning}")
    if mistakes:
        note(f"{count(mistakes, 'mistake')}.")
        raise typer.Exit(CHECK_FAILED)


def schema() -> None:
    """Print the JSON Schema of a rubric, by which editors complete one."""
    from judge_service.rubric.describe import rubric_schema

    say_json(json.dumps(rubric_schema(), indent=2))


def _catalog() -> "Catalog":
    from judge_service.rubric import Catalog
    from judge_service.settings import Settings, load_settings

    return Catalog(load_settings(Settings))


app.command("list")(options.with_plugins(list_))
for command in (show, new, draft, check, test, probe, tune):
    app.command()(options.with_plugins(command))
app.command()(schema)
