"""Results made by hand, and a way to run the commands on them."""

import re

from judge_service.result import (
    CriterionResult,
    Evidence,
    Grouping,
    MetricResult,
    MetricSetup,
    Result,
    Setup,
    weighted_mean,
)
from judge_service.sample import Sample

ERROR = MetricResult(status="error", kind="judge_failed", reason="the judge gave 500")
SKIPPED = MetricResult(status="skipped", reason="no reasoning")


def setup(group_by=(), rubric_hash="abc", judges=(), scale=1, **metrics):
    """Each metric is given as (grader, weight)."""
    return Setup(
        rubric_hash=rubric_hash,
        version="1.0",
        scale=scale,
        judges=judges,
        group_by=[Grouping(field=each) if isinstance(each, str) else each for each in group_by],
        metrics={
            name: MetricSetup(grader=grader, weight=weight) for name, (grader, weight) in metrics.items()
        },
    )


CHOICE = setup(["category"], accuracy=("choice", 1))
JUDGED = setup(quality=("judge", 1))
BOTH = setup(["category"], accuracy=("choice", 0.5), quality=("judge", 0.5))


def read(value, answer="A", **evidence):
    return MetricResult(value=value, answer=answer, evidence=Evidence(**evidence))


def judged(value, verdicts=None, **criteria):
    criteria = {name: CriterionResult(**{"reason": "because"} | each) for name, each in criteria.items()}
    return MetricResult(value=value, criteria=criteria, evidence=Evidence(verdicts=verdicts))


def turn_of(id):
    """The metadata with which a reader marks the turn that it names in an id."""
    turns = re.findall(r"-turn-(\d+)", str(id))
    return {"turn": int(turns[-1])} if turns else {}


def result(id, *values, setup=CHOICE, sample=None, marked=True, **fields):
    """Each value is a number or a whole MetricResult, in the order of the setup's metrics."""
    metrics = {
        name: value if isinstance(value, MetricResult) else read(value)
        for name, value in zip(setup.metrics, values, strict=True)
    }
    weighted = [(metric, setup.metrics[name].weight) for name, metric in metrics.items()]
    if failed := next((metric for metric, weight in weighted if weight and metric.status == "error"), None):
        fields |= {"status": "error", "kind": failed.kind, "reason": failed.reason}
    else:
        score = weighted_mean(
            (metric.value, weight) for metric, weight in weighted if metric.value is not None
        )
        fields |= {"status": "skipped" if score is None else "scored", "score": score}
    sample = Sample.model_validate({"output": "ANSWER: A"} | (turn_of(id) if marked else {}) | (sample or {}))
    return Result(id=id, rubric="test", metrics=metrics, sample=sample, setup=setup, **fields)


def with_missing(setup, count):
    return setup.model_copy(update={"missing": count})


def results(values, **options):
    return [result(place, value, **options) for place, value in enumerate(values)]


def save(path, results):
    path.write_text("".join(each.model_dump_json() + "\n" for each in results), encoding="utf-8")
    return path
