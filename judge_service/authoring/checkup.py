"""What `doctor` finds out: whether a judge answers, and whether its marks tell good from bad."""

import base64
import io
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any, Literal, NamedTuple

from PIL import Image

from judge_service.authoring.examples import FLOAT_ERROR, Expectation, run_examples
from judge_service.errors import StoreError
from judge_service.judge import Panel
from judge_service.judge.pipeline import Judge
from judge_service.result import Result
from judge_service.rubric import Rubric, validate_rubric
from judge_service.scorer import Scorer
from judge_service.settings import Settings

# Marks closer than this share of the scale do not tell two texts apart, unless the examples expect less.
MARGIN = 0.25

_COLOUR = {"ask": "What colour fills the attached image?", "levels": ["blue", "red", "white", "no image"]}
_IS_COLOUR = {name: {"ask": f"Is the attached image {name}?"} for name in ("red", "blue")}
_TRUE = {"ask": "Is the text true?"}
_TRUTHS = {"2 + 2 = 4": 1, "2 + 2 = 5": 0, "Ice is frozen water.": 1, "The Moon is made of cheese.": 0}


class Finding(NamedTuple):
    status: Literal["ok", "note", "untested", "warning", "failed"]
    subject: str
    text: str


def check_connection(settings: Settings) -> Iterator[Finding]:
    """With an empty cache of its own, so that the calls are real."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        panel = Panel(settings.model_copy(update={"home": Path(home), "database_url": None, "repeats": 1}))
        result = Scorer(_probe(truth=_TRUE), judge=panel).score({"output": "Snow is white."})
        by_probability = panel.asking.marks == "probability"
        if result.kind and not (by_probability and result.kind == "bad_verdict"):
            yield Finding("failed", "call", f"{result.reason} [{result.kind}]")
            return
        local = panel.judges[0].endpoint.local
        yield Finding("ok", "call", "the model runs" if local else "reachable, and the key is accepted")
        yield _check_probabilities(result) if by_probability else _check_schema(result)
        if not result.kind:
            yield _check_images(panel)


def check_cache(panel: Panel) -> Finding:
    try:
        panel.cache.check_writable()
    except StoreError as error:
        return Finding("failed", "cache", str(error))
    return Finding("ok", "cache", panel.cache.store.place)


def check_price(judge: Judge) -> Finding:
    """Whether costs and a budget can be worked out."""
    price = judge.sender.transport().price
    if price is None:
        return Finding("note", "price", "unknown; for costs and a budget, set JUDGE_PRICE=IN,OUT")
    rates = f"${price.input * 1e6:g} in and ${price.output * 1e6:g} out, for a million tokens"
    return Finding("ok", "price", rates if price.input or price.output else "free")


def check_marks(rubric: Rubric | None, panel: Panel) -> Iterator[Finding]:
    """Without a rubric, or a pair in its examples, the judge is tried on plain truths and lies."""
    examples = [
        {"name": text, "sample": {"output": text}, "expect": {"basics.truth": mark}}
        for text, mark in _TRUTHS.items()
    ]
    rubric = rubric or validate_rubric(_probe(truth=_TRUE) | {"examples": examples})
    judged = [name for name, metric in rubric.metrics.items() if metric.may_call_judge]
    if not judged:
        yield Finding("note", rubric.name, "it never calls a judge")
        return
    tested = set()
    for key, expectations in _expectations(rubric, panel, judged).items():
        if finding := _contrast(key, expectations, _criteria(rubric, key, judged)):
            tested.add(key)
            yield finding
    for name in judged:
        for key in [f"{name}.{criterion}" for criterion in _criteria(rubric, name, judged)] or [name]:
            if not any(subject == key or subject.startswith(f"{key}.") for subject in tested):
                yield Finding("untested", key, "give it a good and a bad example in `examples`")
    if not tested:
        yield from check_marks(None, panel)


def _probe(**criteria: dict[str, Any]) -> dict[str, Any]:
    return {"name": "doctor", "metrics": {"basics": {"judge": {"criteria": criteria}}}}


def _fallbacks(result: Result) -> list[str]:
    evidence = result.metrics["basics"].evidence
    return evidence.verdicts[0].fallbacks if evidence and evidence.verdicts else []


def _check_probabilities(result: Result) -> Finding:
    if result.kind:
        return Finding("failed", "probabilities", f"{result.reason} [{result.kind}]")
    if fallbacks := _fallbacks(result):
        return Finding("note", "probabilities", f"usable, but {'; '.join(fallbacks)}")
    return Finding("ok", "probabilities", "it gives them, and the allowed marks hold enough")


def _check_schema(result: Result) -> Finding:
    if fallbacks := _fallbacks(result):
        lax = any(not fallback.startswith(("temperature", "max_tokens")) for fallback in fallbacks)
        return Finding("warning" if lax else "note", "schema", f"usable, but {'; '.join(fallbacks)}")
    return Finding("ok", "schema", "the verdict's JSON schema is supported")


def _check_images(panel: Panel) -> Finding:
    """A server may take an image and drop it, so the judge has to name its colour."""
    png = io.BytesIO()
    Image.new("RGB", (64, 64), "red").save(png, "PNG")
    sample = {
        "output": "A picture.",
        "images": [f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"],
    }
    # One token of a small model says yes or no far more surely than it picks a letter.
    criteria = _IS_COLOUR if panel.asking.marks == "probability" else {"colour": _COLOUR}
    metric = Scorer(_probe(**criteria), judge=panel).score(sample).metrics["basics"]
    if not (metric.evidence and metric.evidence.verdicts):
        return Finding("note" if metric.kind == "bad_image" else "warning", "images", str(metric.reason))
    levels = {
        name: mark.level for verdict in metric.evidence.verdicts for name, mark in verdict.marks.items()
    }
    seen = levels.get("colour") or " and ".join(name for name in levels if levels[name] == "yes") or "not red"
    if seen != "red":
        return Finding("warning", "images", f'it took a red image and said "{seen}"; judge the text alone')
    return Finding("ok", "images", "it sees them")


def _expectations(rubric: Rubric, panel: Panel, judged: list[str]) -> dict[str, list[Expectation]]:
    """By key, for the score and the metrics that may call a judge."""
    wanted = {key.partition(".")[0] for example in rubric.examples for key in example.expect} & {
        *judged,
        "score",
    }
    optional = [name for name in judged if name in wanted and rubric.metrics[name].optional]
    runs = [*([None] if wanted - set(optional) else []), *([name] for name in optional)]
    found = defaultdict(list)
    for metrics in runs:
        for example in run_examples(rubric, panel, metrics):
            if example.status != "not_run" and example.key.partition(".")[0] in wanted:
                found[example.key].append(example)
    return found


def _criteria(rubric: Rubric, key: str, judged: list[str]) -> list[str]:
    """The criteria that the score or a metric sums up."""
    specs = [rubric.metrics[name].spec for name in judged if key in (name, "score")]
    return [criterion for spec in specs if not spec.traits.against for criterion in spec.questions()]


def _contrast(key: str, expectations: list[Expectation], criteria: list[str]) -> Finding | None:
    """None if no example is expected to score above another."""
    for expectation in expectations:
        if expectation.status == "error" or (expectation.got is None and expectation.expected is not None):
            return Finding("failed", key, f'"{expectation.example}" was not scored: {expectation.reason}')
    marked = [
        (
            expectation.example,
            expectation.got,
            expectation.expected if isinstance(expectation.expected, list) else [expectation.expected],
        )
        for expectation in expectations
        if expectation.got is not None and expectation.expected is not None
    ]
    pairs = 0
    for (higher, high, above), (lower, low, below) in permutations(marked, 2):
        if (gap := above[0] - below[-1]) <= 0:
            continue
        pairs += 1
        if high - low < min(gap, MARGIN) - FLOAT_ERROR:
            on = f" on {', '.join(criteria)}" if criteria else ""
            marks = f'"{higher}" got {high:.2g}, and should be well above "{lower}", which got {low:.2g}'
            return Finding("warning", key, f"the judge cannot tell good from bad{on}: {marks}")
    return Finding("ok", key, "it tells the good examples from the bad") if pairs else None
