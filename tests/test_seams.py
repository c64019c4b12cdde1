"""A new grader and a new backend, each defined here alone, work everywhere."""

import csv
import json

import httpx
import pytest

from judge_service import Scorer, grader, summarize
from judge_service.calibration.calibrate import calibrate_runs
from judge_service.calibration.label_store import LabelStore
from judge_service.calibration.labels import LabelsFile
from judge_service.calibration.review import Review
from judge_service.graders.base import Grader, Need
from judge_service.judge import Panel
from judge_service.judge.backends.base import Backend
from judge_service.report.csv_export import open_sheet
from judge_service.report.sections import report_table
from judge_service.result import Evidence, Mark, MetricResult, Result, Traits, Verdict
from judge_service.settings import Settings


@grader(name="last_word")
class LastWord(Grader):
    """Is the reply's last word the target?"""

    @property
    def traits(self):
        return Traits(checks_answer=True)

    def needs(self):
        yield Need("target")

    def evaluate(self, sample, context):
        word = next(reversed(sample.output.split()), None)
        return MetricResult(value=word == sample.target, answer=word, evidence=Evidence(rule="last"))


RUBRIC = {"name": "toy", "metrics": {"word": {"plugin": {"name": "last_word"}}}}
SAMPLES = [{"output": text, "target": "cat", "topic": "pets"} for text in ("a cat", "a dog", "")]


@pytest.fixture
def results():
    """They are read back from their JSON, so that nothing but what they store is known."""
    return [
        Result.model_validate_json(result.model_dump_json()) for result in Scorer(RUBRIC).score_many(SAMPLES)
    ]


def test_the_report_and_the_spreadsheet_go_by_a_graders_traits(results, tmp_path):
    assert "1 unanswered" in report_table(summarize(results))
    with open_sheet() as sheet:
        for result in results:
            sheet.add(result)
        sheet.write(tmp_path / "toy.csv")
    with (tmp_path / "toy.csv").open(encoding="utf-8-sig") as file:
        assert [row["word.answer"] for row in csv.DictReader(file)] == ["cat", "dog", ""]


def test_it_can_be_reviewed_and_calibrated(results, tmp_path):
    review = Review(results, store := LabelStore(tmp_path / "labels.csv"), [], size=3, seed=0)
    assert [question.ask for question in review.show(0).questions] == [
        "Does the reply give the reference answer?"
    ]
    for index in range(3):
        review.label(index, "word", 0, previous=None, by_hand=False)
    assert calibrate_runs([("toy", results)], LabelsFile(store.read())).agreement == pytest.approx(2 / 3)


def test_the_workbench_outlines_it(start_service):
    with httpx.Client(base_url=start_service(), timeout=60, trust_env=False) as http:
        outline = http.post("/v1/workbench/outline", json={"text": json.dumps(RUBRIC)}).json()
    assert outline["metrics"][0]["needs_target"] is True


def test_results_from_before_the_traits_get_them_from_their_graders_name():
    stored = Scorer("mcq").score({"output": "B", "target": "B"}).model_dump()
    stored["setup"]["metrics"]["accuracy"] = {"grader": "choice", "weight": 1}
    setup = Result.model_validate(stored).setup.metrics["accuracy"]
    assert (setup.checks_answer, setup.picks_option) == (True, True)


def test_a_backend_needs_one_method():
    class AlwaysNo(Backend):
        async def answer(self, judge, call):
            marks = dict.fromkeys(call.prompt.criteria, Mark(reason="never", mark=0, level="no"))
            return judge.cache.add(call.key, Verdict(model=judge.endpoint.name, marks=marks, reply=""))

    settings = Settings(model="openai/any")
    rubric = {"name": "a", "metrics": {"m": {"judge": {"criteria": {"good": {"ask": "Is it good?"}}}}}}
    scorer = Scorer(rubric, judge=Panel(settings, AlwaysNo(settings)))
    first, again = (scorer.score({"output": "Hello."}) for _ in range(2))
    assert (first.score, again.usage.cache_hits) == (0, 1)
