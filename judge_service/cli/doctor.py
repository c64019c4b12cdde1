"""`judge-service doctor`."""

import hashlib
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judge_service.cli import options
from judge_service.cli.terminal import CHECK_FAILED, note, say
from judge_service.errors import InputError

if TYPE_CHECKING:
    from judge_service.authoring.checkup import Finding
    from judge_service.judge import Panel
    from judge_service.judge.pipeline import Judge
    from judge_service.rubric import Rubric
    from judge_service.settings import Settings


@options.option_group("judge", options.JUDGE)
def doctor(
    rubric: Annotated[
        str | None, typer.Option("--rubric", "-r", metavar="NAME|PATH", help="Try the judge on its examples.")
    ] = None,
    *,
    judge: options.Given,
) -> None:
    """Check with real calls that a judge works, and tells good from bad.

    \b
    judge-service doctor --judge local --rubric mia-bench
    """
    from judge_service.judge import SET_A_JUDGE, Panel
    from judge_service.rubric import Catalog
    from judge_service.rubric.model import RUBRIC_FORMAT
    from judge_service.settings import Settings, load_settings

    settings = load_settings(Settings, **judge)
    chosen = Catalog(settings).resolve(rubric) if rubric else None
    if not settings.model:
        raise InputError("there is no judge to check", SET_A_JUDGE)
    if settings.offline:
        raise InputError("doctor makes real calls; unset JUDGE_OFFLINE")
    counts: Counter[str] = Counter()
    run = Panel(settings, format_version=chosen.format_version if chosen else RUBRIC_FORMAT)
    for tried, alone in _each_alone(run):
        say(tried.endpoint.name + (", to which unsure marks go" if tried is run.strong_judge else ""))
        for status, subject, text in _findings(tried, Panel(alone), chosen):
            say(f"  {status:8} {subject}: {' '.join(text.split())}")
            counts[status] += 1
    if counts["failed"]:
        say("A check failed: put it right before you score.")
        raise typer.Exit(CHECK_FAILED)
    if counts["warning"]:
        say("Do not rely on what has a warning; try a stronger judge.")
    else:
        say("What is untested may still be marked wrongly." if counts["untested"] else "No fault found.")


@contextmanager
def suggest_doctor(panel: "Panel", rubric: "Rubric", given: str) -> Iterator[None]:
    """On the first run of a local model on a rubric. `given` is the rubric as the user named it."""
    is_judged = any(metric.may_call_judge for metric in rubric.metrics.values())
    unchecked = _unchecked_models(panel, rubric) if is_judged else {}
    for name in unchecked:
        command = shlex.join(["judge-service", "doctor", "--rubric", given, "--judge", name])
        note(f"A small model can give top marks to nonsense. Check this one on {rubric.name}: {command}")
    yield
    _remember(unchecked)  # a run that was refused, as for a missing extra, is not the first


def _each_alone(run: "Panel") -> Iterator[tuple["Judge", "Settings"]]:
    """Each judge of a run, with settings that ask it as the run would, and let no other answer for it."""
    settings = run.settings
    roles = [(judge, name, run.asking.marks) for judge, name in zip(run.judges, settings.model, strict=True)]
    if run.strong_judge and settings.escalate:
        roles.append((run.strong_judge, settings.escalate, "reasoned"))
    for judge, name, marks in roles:
        alone = {
            "model": (name,),
            "marks": marks,
            "split": run.split,
            "escalate": None,
            "escalate_below": None,
        }
        yield judge, settings.model_copy(update=alone)


def _findings(judge: "Judge", panel: "Panel", rubric: "Rubric | None") -> Iterator["Finding"]:
    from judge_service.authoring.checkup import check_cache, check_connection, check_marks, check_price

    found = [check_cache(panel), *check_connection(panel.settings)]
    yield from found
    if all(finding.status != "failed" for finding in found):
        yield check_price(judge)
        yield from check_marks(rubric, panel)
        if rubric:
            _remember(_unchecked_models(panel, rubric))


def _unchecked_models(panel: "Panel", rubric: "Rubric") -> dict[str, Path]:
    """The local judges that have not met this rubric, each with the memo that would say that it has."""
    from judge_service.judge.backends.local_model import memo_path

    memos = {}
    for endpoint in (judge.endpoint for judge in panel.judges if judge.endpoint.local):
        meeting = hashlib.sha256(f"{endpoint.identity} {rubric.hash}".encode()).hexdigest()
        with suppress(OSError):
            if not (memo := memo_path(panel.settings.home, f"met-{meeting}")).exists():
                memos[endpoint.name] = memo
    return memos


def _remember(unchecked: dict[str, Path]) -> None:
    for memo in unchecked.values():
        with suppress(OSError):
            memo.touch()
