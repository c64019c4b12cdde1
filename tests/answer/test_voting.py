import pytest

from judge_service import Scorer
from judge_service.report import summarize
from judge_service.result import Result

HALF_PI = [r"\frac{\pi}{2}", r"\dfrac{\pi}{2}", r"\pi/2"]


@pytest.mark.parametrize(
    ("answers", "target", "majority"),
    [
        ([*HALF_PI, "5", "5"], r"\frac{\pi}{2}", 1),
        ([*HALF_PI, "5", "5"], "5", 0),
        (["x+1", "1+x", "5", "5"], "5", 0.5),
        (["1,000", "1000", "1e3", "5", "5"], "5", 0),
        (["1", "2", "3", "5", "5"], "5", 1),
        (["1", "2", "5", "5"], ["1", "2"], 0),
        (["[1, 2]", "(1, 2)", "1, 2", "5", "5"], [1, 2], 1),
        (["ab", "AB", "Ab", "aB", "aB"], "'aB'", 1),
    ],
)
def test_answers_that_the_grader_finds_equal_vote_together(answers, target, majority):
    samples = [{"id": "q", "output": rf"\boxed{{{answer}}}", "target": target} for answer in answers]
    results = list(Scorer("math").score_many(samples))
    saved = [Result.model_validate_json(result.model_dump_json()) for result in reversed(results)]
    assert summarize(results).attempts.majority.mean == majority
    assert summarize(saved).attempts.majority.mean == majority
