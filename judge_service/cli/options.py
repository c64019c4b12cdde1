"""Options that several commands share, and how errors name them."""

import inspect
import os
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from judge_service.cli.terminal import stray_prints_as_notes

Command = Callable[..., None]
# The options of a group that the user gave, by name.
Given = dict[str, Any]

Rubric = Annotated[
    str, Option("--rubric", "-r", metavar="NAME|PATH", help="A built-in name, or a YAML file.")
]
RubricArgument = Annotated[str, Argument(metavar="NAME|PATH", help="A rubric's name, or a YAML file.")]
Metrics = Annotated[str | None, Option(metavar="A,B", help="Run only these metrics.")]
Seed = Annotated[int, Option(metavar="N", help="Another seed gives --sample another draw.")]
DryRun = Annotated[bool, Option("--dry-run", help="Count the calls still needed, and make none.")]


def _option(kind: Any, flag: str, metavar: str | None, text: str, **more: Any) -> Any:
    return Annotated[kind | None, Option(flag, metavar=metavar, help=text, **more)]


MatchBy = Annotated[
    Literal["id", "question"] | None,
    Option("--match-by", help="What makes two rows one question, where the rows do not show it."),
]

# By the keyword of `inputs.open_inputs` that each sets.
INPUT = {
    "metrics": Metrics,
    "dataset": _option(Path, "--dataset", "FILE", "Questions and targets, joined by id."),
    "mapping": _option(list[str], "--map", "FIELD=COLUMN", "Name a column, as in output=response.text."),
    "match_by": MatchBy,
    "encoding": _option(str, "--encoding", "NAME", "The files' encoding, such as cp1254."),
    "number_targets": _option(
        Literal["index", "position", "text"],
        "--number-targets",
        None,
        "Whether a table's numbers as targets count options from 0, from 1, or are their text.",
    ),
    "images": _option(Path, "--images", "DIR", "Local copies of the images.", exists=True, file_okay=False),
    "no_images": _option(bool, "--no-images", None, "Judge the text alone."),
    "begins_in_thinking": _option(
        bool,
        "--begins-in-thinking/--no-begins-in-thinking",
        None,
        "An output is thinking until it closes the tag. [env: JUDGE_BEGINS_IN_THINKING]",
    ),
}

# By the field of `Settings` that each sets.
JUDGE = {
    "model": _option(
        list[str],
        "--judge",
        "MODEL",
        "A LiteLLM name, local or local:PATH.gguf. Several make a panel. [env: JUDGE_MODEL]",
    ),
    "url": _option(str, "--judge-url", "URL", "The judge's server. [env: JUDGE_URL]"),
    "repeats": _option(int, "--repeats", "N", "Ask each judge N times."),
    "split": _option(
        bool, "--split/--no-split", None, "Ask each criterion in a call of its own. [default: only for local]"
    ),
    "temperature": _option(float, "--temperature", "T", "The judge's temperature. [default: 0]"),
    "max_tokens": _option(int, "--max-tokens", "N", "The token limit of a judge's reply."),
    "reasoning_effort": _option(
        str, "--reasoning-effort", "LEVEL", "How long the judge thinks, such as none, low or high."
    ),
    "option": _option(
        list[str], "--judge-option", "KEY=JSON", "Send this with each request, such as seed=7."
    ),
    "marks": _option(
        Literal["reasoned", "probability"],
        "--marks",
        None,
        "Written marks, or marks from one token's probabilities. [default: probability only for local]",
    ),
    "escalate": _option(
        str, "--escalate", "MODEL", "A stronger judge, for the marks that the first is unsure of."
    ),
    "escalate_below": _option(
        float, "--escalate-below", "P", "Escalate where the likeliest mark has less than this. [default: 0.8]"
    ),
    "concurrency": _option(
        int, "--concurrency", "N", "The most calls at once to a judge. [default: 8; local: 1]"
    ),
    "rpm": _option(float, "--rpm", "N", "The most calls a minute to a judge."),
    "timeout": _option(
        float, "--timeout", "SECONDS", "The deadline of one call. [default: 120; local: 1800]"
    ),
    "budget": _option(float, "--budget", "USD", "Stop before this much is spent."),
    "price": _option(str, "--price", "IN,OUT", "The judge's price, in USD for a million tokens."),
    "offline": _option(bool, "--offline", None, "Score from the cache alone."),
}

# By the keyword of `call_route.CallRoute` that each sets.
ROUTE = {
    "batch": _option(bool, "--batch", None, "Send the calls as a batch, at half price, and wait for it."),
    "requests": _option(
        Path, "--requests", "FILE", "Write the calls still needed as OpenAI Batch input, and make none."
    ),
    "replies": _option(
        list[Path],
        "--replies",
        "FILE",
        "Take the judge's replies from OpenAI Batch output, and call nothing.",
    ),
    "same_model": _option(
        list[str], "--same-model", "NAME", "With --replies: the model that they name so is the judge."
    ),
    "pay_again": _option(bool, "--pay-again", None, "Also make the calls that wait in an unfinished batch."),
}


def option_group(parameter: str, group: Mapping[str, Any], *only: str) -> Callable[[Command], Command]:
    """Give a command a group's options, or `only` some. It gets those that were set as one `parameter`."""
    options = {name: group[name] for name in only or group}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            given = {name: value for name in options if (value := values.pop(name)) not in (None, [])}
            command(**values, **{parameter: given})

        own = [
            declared
            for declared in inspect.signature(command).parameters.values()
            if declared.name != parameter
        ]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in options.items()
        ]
        # Typer reads a command's options from these two.
        vars(run)["__signature__"] = inspect.Signature([*own, *added])
        run.__annotations__ = {declared.name: declared.annotation for declared in (*own, *added)}
        return run

    return decorate


def with_plugins(command: Command) -> Command:
    """Give a command `--plugin`. It adds to JUDGE_PLUGINS, which the command's other processes also read."""

    @wraps(command)
    def run(*, plugin_options: Given, **values: Any) -> None:
        if given := plugin_options.get("plugin"):
            os.environ["JUDGE_PLUGINS"] = ",".join(filter(None, [os.environ.get("JUDGE_PLUGINS"), *given]))
        with stray_prints_as_notes():
            command(**values)

    flag = _option(list[str], "--plugin", "FILE|MODULE", "Load the graders in it. [env: JUDGE_PLUGINS]")
    return option_group("plugin_options", {"plugin": flag})(run)


def name_option(option: str) -> str:
    """An option in a hint, as the command line's users know it."""
    if not option.isupper():
        return "--" + option.replace("_", "-")
    if setting := JUDGE.get(option.removeprefix("JUDGE_").lower()):
        return f"{setting.__metadata__[0].default.partition('/')[0]} or {option}"
    return option
