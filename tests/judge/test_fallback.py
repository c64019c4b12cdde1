"""What the judge is told when the rules hand a sample over."""

import pytest

from judge_service import Scorer
from tests.scripted_judge import share_of_top

PROSE = "Weighing it all, that is about what I would expect here."


def sent(judge, metric, **sample):
    Scorer({"name": "a", "metrics": {"m": metric}}).score({"output": PROSE, **sample})
    [request] = judge.requests
    return request.text


def test_several_right_options_are_one_reference(judge):
    text = sent(judge, {"answer": {"fallback": "judge"}}, target=["A", "C"], answer_type="multiple_choice")
    assert "\nA, C\n" in text
    assert "any one is enough" not in text


def test_a_worked_solution_is_cut_to_its_answer(judge):
    text = sent(judge, {"answer": {"fallback": "judge"}}, target="Twice nine.\n#### 18")
    assert "\n18\n" in text
    assert "Twice nine" not in text


@pytest.mark.parametrize(
    ("spec", "fields", "said"),
    [({"tolerance": 0.05}, {}, "within 5% of"), ({}, {"float_round": 2}, "rounded to 2 decimal places")],
)
def test_the_judge_is_told_how_near_a_number_must_be(judge, spec, fields, said):
    assert said in sent(judge, {"answer": {"fallback": "judge", **spec}}, target="9.81", **fields)


def test_options_are_shown_under_the_rubrics_letters(judge):
    metric = {"choice": {"letters": "FG", "fallback": "judge"}}
    assert "F) Iron\nG) Neon" in sent(judge, metric, choices=["Iron", "Neon"], target="G")


def test_a_reply_with_no_answer_gets_no_credit_from_a_judge_that_only_follows_the_reference(judge):
    sample = {
        "input": "Who wrote Middlemarch?",
        "output": "Let us take this step by step.",
        "target": "George Eliot",
    }
    judge.default = lambda request: share_of_top(request, "Middlemarch" in request.text)
    assert Scorer("general365@2").score(sample).score == 1
    result = Scorer("general365").score(sample)
    assert (result.score, result.usage.calls, result.usage.cache_hits) == (0, 1, 1)
    assert result.metrics["accuracy"].reason == "scripted no"


def test_a_reply_with_the_targets_own_words_needs_one_call(judge):
    sample = {
        "input": "Who wrote Middlemarch?",
        "output": "That novel is by Eliot.",
        "target": "George Eliot",
    }
    result = Scorer("general365").score(sample)
    assert (result.score, result.usage.calls) == (1, 1)


def test_words_copied_from_the_question_do_not_spare_a_reply_the_second_call(judge):
    sample = {
        "input": "Was it Eliot or Hardy?",
        "output": "You ask about Eliot and Hardy.",
        "target": "Eliot",
    }
    assert Scorer("general365").score(sample).usage.calls == 2
