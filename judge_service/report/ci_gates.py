"""The limits that a run must meet in CI, and the JUnit XML in which CI servers show them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from judge_service.files import write_whole
from judge_service.report.display import shorten
from judge_service.report.outcome import answer_metric, outcome_of, passes
from judge_service.report.summary import Doubt, Report
from judge_service.result import Result

MAX_DETAIL = 1000

# XML 1.0 cannot hold these characters, even escaped.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Case(NamedTuple):
    """A gate or a sample, as one test. The status of one that did not pass is JUnit's name for it."""

    name: str
    status: Literal["passed", "failure", "error", "skipped"]
    message: str
    detail: str = ""

    def of(self, run: str) -> "Case":
        """The same gate, as one of several runs'."""
        return self._replace(name=f"{run}: {self.name}", message=f"{run}: {self.message}")


def min_score_gates(report: Report, least: float, metric: str | None = None) -> list[Case]:
    """Hold each model in the report to the minimum, so that a good one cannot carry a bad one."""
    if not report.models:
        return [min_score_gate(report, least, metric)]
    return [min_score_gate(own, least, metric).of(shorten(model)) for model, own in report.models.items()]


def min_score_gate(report: Report, least: float, metric: str | None = None) -> Case:
    """Check that the score, or one metric's mean, reaches `least` with errors and missing outputs as 0."""
    name = f"{metric or 'score'} is at least {least:g}"
    if metric is None:
        floor, errors = report.score.floor, report.errors
    else:
        found = report.metrics.get(metric)
        floor, errors = (found.floor, found.errors) if found else (None, 0)
    if floor is None:
        return Case(
            name, "failure", f"there is no {metric or 'score'} to hold against the minimum of {least:g}"
        )
    counted = ", with errors and missing outputs as 0," if errors or report.missing else ""
    value = f"{metric or 'the score'} {floor:.6g}{counted}"
    if passes(floor, least):
        return Case(name, "passed", f"{value} reaches the minimum of {least:g}")
    return Case(name, "failure", f"{value} is below the minimum of {least:g}")


def max_drop_gate(run: str, drop: float, most: float, untested: str | None = None) -> Case:
    """Check that a run's score fell by no more than `most`. `untested` says why that is unknown."""
    name = f"{run} drops by at most {most:g}"
    moved = f"{run} {'drops' if drop > 0 else 'gains'} {abs(drop):.6g}, with new errors as 0"
    if not passes(most, drop):
        return Case(name, "failure", f"{moved}, which is more than {most:g}")
    if untested:
        return Case(name, "failure", f"{run} may drop by more than {most:g}: {untested}")
    return Case(name, "passed", f"{moved}; a drop of {most:g} is allowed")


def regression_gate(run: str, regression: bool, untested: str | None = None) -> Case:
    """Check that a run is not significantly worse than the baseline. `untested` says why that is unknown."""
    name = f"{run} is not significantly below the baseline"
    if regression:
        return Case(name, "failure", f"significantly below the baseline: {run}")
    if untested:
        return Case(name, "failure", f"{run} may be below the baseline: {untested}")
    return Case(name, "passed", name)


def sample_case(result: Result) -> Case:
    """Return a sample as a test, which fails if its answer is wrong or its score is below the pass mark."""
    name = f"{result.id} attempt {result.attempt}" if result.attempt else str(result.id)
    if (outcome := outcome_of(result, answer_metric(result.setup))) is None:
        return Case(name, "error" if result.status == "error" else "skipped", result.reason or "")
    if outcome.right:
        return Case(name, "passed", "")
    target = "" if result.sample.target is None else f"target: {result.sample.target}\n"
    output = f"output: {result.sample.output[-MAX_DETAIL:]}"
    detail = f"{result.explanation[:MAX_DETAIL]}\n{target[:MAX_DETAIL]}{output}"
    return Case(name, "failure", f"scored {result.score:.3g}", detail)


def write_junit(path: Path, suite: str, cases: Sequence[Case], doubts: Iterable[Doubt] = ()) -> None:
    """Write the cases as one JUnit test suite, with the doubts as its output."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    counts = Counter(case.status for case in cases)
    totals = {"tests": len(cases), "failures": counts["failure"], "errors": counts["error"]}
    attributes = {name: str(number) for name, number in totals.items()}
    root = Element("testsuites", attributes, name="judge-service")
    parent = SubElement(root, "testsuite", attributes, name=suite, skipped=str(counts["skipped"]))
    for case in cases:
        test = SubElement(parent, "testcase", classname=suite, name=case.name)
        if case.status != "passed":
            SubElement(test, case.status, message=case.message).text = case.detail or case.message
        elif case.message:
            SubElement(test, "system-out").text = case.message
    if text := "\n".join(f"Doubt: {doubt.message}" for doubt in doubts):
        SubElement(parent, "system-out").text = text
    indent(root)
    with write_whole(path) as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.write(_NOT_XML.sub("\ufffd", tostring(root, "unicode")) + "\n")
