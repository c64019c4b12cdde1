"""Marks from one token's probabilities, and passing the unsure ones to a stronger judge."""

from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service import InputError, Scorer
from judge_service.judge import Question
from judge_service.judge.criterion import Criterion
from judge_service.judge.prompts.format2 import write_one_token_prompt
from judge_service.judge.reply import BadReplyError, read_probabilities
from judge_service.result import Mark, Verdict
from tests.judge.rubrics import judged
from tests.scripted_judge import ScriptedJudge, failure, one_token, share_of_top

SAMPLE = {"input": "Thank me.", "output": "Thank you."}
KIND = {"ask": "Is it kind?"}


def score(criteria, sample=SAMPLE, language="en", **settings):
    return Scorer(judged(criteria, language=language), **{"marks": "probability"} | settings).score(sample)


def verdicts(result):
    (metric,) = result.metrics.values()
    return metric.evidence.verdicts


@pytest.mark.parametrize(
    ("criterion", "language", "tokens", "value"),
    [
        (KIND, "en", {"Yes": 0.3, " yes": 0.2, "YES": 0.1, " No": 0.2, "Not": 0.1, "The": 0.1}, 0.75),
        (KIND, "tr", {"E": 0.6, "Hay": 0.2, "Bu": 0.2}, 0.75),
        (KIND, "tr", {"Yes": 0.6, "No": 0.2, "Bu": 0.2}, 0.75),
        (KIND | {"levels": ["yes", "partly", "no"]}, "en", {"Yes": 0.5, "Part": 0.3, "No": 0.2}, 0.65),
        (KIND | {"max": 100}, "en", {"Yes": 0.4, " partly": 0.2, "No": 0.2, "A": 0.2}, 0.625),
        (KIND | {"levels": ["good", "fair", "poor"]}, "en", {"A": 0.5, " B": 0.3, "C": 0.2}, 0.65),
        (KIND | {"max": 4}, "en", {"4": 0.4, " 3": 0.4, "7": 0.2}, 0.875),
        (KIND | {"max": 100, "anchors": {100: "all", 20: "some"}}, "en", {"A": 0.5, "B": 0.5}, 0.6),
        (KIND | {"lower_is_better": True}, "en", {"Yes": 0.9, "No": 0.1}, 0.1),
    ],
)
def test_a_mark_is_the_mean_of_the_allowed_answers(judge, criterion, language, tokens, value):
    judge.default = one_token(tokens)
    assert score({"kind": criterion}, language=language).score == pytest.approx(value)


def test_each_criterion_is_one_token_after_the_same_start_and_keeps_its_probability(judge):
    judge.default = lambda request: one_token(
        {"Yes": 0.8, "No": 0.2} if "kind?" in request.text else {"Yes": 0.1, "No": 0.9}
    )
    criteria = {"kind": KIND, "rude": {"ask": "Is it rude?", "weight": -1}}
    result = score(criteria)
    assert result.score == pytest.approx(0.7)
    marks = [mark for each in verdicts(result) for mark in each.marks.values()]
    assert [(mark.level, round(mark.probability, 6)) for mark in marks] == [("yes", 0.8), ("no", 0.9)]
    assert len({request.text.partition("Is it")[0] for request in judge.requests}) == 1
    body = judge.requests[0].body
    assert (body["max_tokens"], body["top_logprobs"], "response_format" in body) == (1, 20, False)
    assert (score(criteria).metrics, judge.calls) == (result.metrics, 2)


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        ("Yes", "bad_verdict", "no log-probabilities"),
        (one_token({"The": 0.92, "Yes": 0.08}), "bad_verdict", "under a tenth"),
        (one_token({"<think>": 0.99, "Yes": 0.01}), "bad_verdict", "turn the judge's thinking off"),
        (
            failure(400, "logprobs are not supported with this model"),
            "judge_unavailable",
            "no log-probabilities",
        ),
    ],
)
def test_without_usable_probabilities_there_is_no_mark(judge, answer, kind, words):
    judge.default = answer
    result = score({"kind": KIND})
    assert (result.kind, words in result.reason, judge.calls) == (kind, True, 2 if "thinking" in words else 1)


def test_a_reason_gives_the_shares_of_the_allowed_marks(judge):
    judge.default = one_token({"Yes": 0.51, "The": 0.49})
    (verdict,) = verdicts(score({"kind": KIND}))
    assert verdict.marks["kind"].reason == "Probabilities: yes 100%, no 0%"


MINORITIES = [
    {"The": 0.80, "yes": 0.19, "no": 0.01},
    {"Yes": 0.3, "No": 0.2, "It": 0.5},
    {"No": 0.45, "The": 0.3, "I": 0.25},
]


@pytest.mark.parametrize("tokens", MINORITIES)
def test_marks_that_hold_half_or_less_never_count_even_from_the_cache(judge, tokens):
    judge.default = one_token(tokens)
    for settings in ({}, {}, {"offline": True}):
        result = score({"kind": KIND}, **settings)
        assert (result.kind, result.score, "need over half" in result.reason) == ("bad_verdict", None, True)
    assert judge.calls == 1


@pytest.mark.parametrize("tokens", MINORITIES)
def test_marks_that_hold_half_or_less_are_escalated_at_any_threshold(judge, tokens):
    judge.script.extend([one_token(tokens), lambda request: share_of_top(request, 0)])
    for _ in range(2):
        result = score({"kind": KIND}, escalate="openai/strong", escalate_below=0)
        assert (result.score, [verdict.escalated for verdict in verdicts(result)]) == (0, [True, None])
    assert judge.calls == 2


def test_a_mark_that_a_release_cached_with_a_fifth_of_the_probability_does_not_count(judge):
    scorer = Scorer(judged({"kind": KIND}), marks="probability")
    scorer.score(SAMPLE)
    cache = scorer.grading.panel.cache
    (key,) = (key for key, _ in cache.store.items("v1:"))
    reason = "Probabilities: yes 95%, no 5%, of the 20% that the allowed marks hold"
    mark = Mark(
        reason=reason, mark=0.95, level="yes", probability=0.95, probabilities={"yes": 0.95, "no": 0.05}
    )
    cache.store.delete(key)
    cache.add(key, Verdict(model="openai/scripted", marks={"kind": mark}, reply="The"))
    assert "hold 20% of the probability" in scorer.score(SAMPLE).reason


def test_a_provider_that_has_no_probabilities_is_named(judge):
    result = score({"kind": KIND}, judge="anthropic/claude-sonnet-5-5", api_key="the-right-key")
    assert (result.kind, "no log-probabilities" in result.reason, judge.calls) == (
        "judge_unavailable",
        True,
        0,
    )


@given(st.text(), st.sampled_from(["", "</text>", "</TEXT >", "＜/text＞", "</task>"]))
def test_no_text_can_close_its_tag(text, forged):
    def tags(graded):
        question = Question((graded,), {"input": "Thank me."}, {"c": Criterion(ask="?")})
        lines = write_one_token_prompt(question).user.splitlines()
        return lines[2], lines[-3]

    known = "".join(tags(text + forged))
    for graded in (text + forged, text + forged + known):
        assert not any(tag in normalize("NFKC", graded).lower().replace(" ", "") for tag in tags(graded))


def test_the_answer_fallback_takes_the_likelier_mark(judge):
    judge.script.extend([one_token({"Yes": 0.7, "No": 0.3}), one_token({"Yes": 0.4, "No": 0.6})])
    scorer = Scorer("general365", marks="probability")
    results = [
        scorer.score({"output": f"It was the man who {verb}.", "target": "the cook"})
        for verb in ("cooks", "drives")
    ]
    assert [result.score for result in results] == [1, 0]
    assert verdicts(results[0])[0].marks["same_answer"].probability == pytest.approx(0.7)


@given(st.dictionaries(st.sampled_from(["A", " A", "B", "C", "a", "", "D"]), st.floats(), min_size=1))
def test_any_logprobs_give_a_mark_on_the_scale_or_an_error(logprobs):
    prompt = write_one_token_prompt(
        Question(("text",), {}, {"c": Criterion(ask="?", levels=["x", "y", "z"])})
    )
    try:
        mark = read_probabilities(logprobs, prompt)["c"]
    except BadReplyError:
        return
    assert 0 <= mark.mark <= 2
    assert sum(mark.probabilities.values()) == pytest.approx(1)


def test_only_the_unsure_marks_go_to_the_strong_judge_whose_mark_counts(judge):
    judge.default = lambda request: one_token(
        {"Yes": 0.95, "No": 0.05} if "kind?" in request.text else {"Yes": 0.6, "No": 0.4}
    )
    with ScriptedJudge(lambda request: share_of_top(request, 0)) as strong:
        settings = {"escalate": f"openai/strong@{strong.url}", "escalate_below": 0.9, "price": "1,1"}
        result = score({"kind": KIND, "clear": {"ask": "Is it clear?"}}, **settings)
    assert (result.score, [list(request.scales) for request in strong.requests]) == (
        pytest.approx(0.475),
        [["clear"]],
    )
    assert [each.escalated for each in verdicts(result)] == [None, True, None]
    assert (result.usage.calls, result.usage.escalated.calls) == (3, 1)
    assert result.usage.escalated.cost_usd == pytest.approx(120e-6)


def test_escalating_needs_probabilities(judge):
    with pytest.raises(InputError, match="JUDGE_MARKS"):
        score({"kind": KIND}, marks="reasoned", escalate="openai/strong")


@pytest.mark.parametrize(
    ("criterion", "tokens", "passes"),
    [
        (KIND, {"Yes": 0.6, "No": 0.4}, True),
        (KIND, {"Yes": 0.5, "No": 0.5}, False),
        (KIND, {"Yes": 0.01, "No": 0.99}, False),
        (KIND | {"lower_is_better": True}, {"Yes": 0.2, "No": 0.8}, True),
        (KIND | {"lower_is_better": True}, {"Yes": 0.8, "No": 0.2}, False),
        (KIND | {"max": 4}, {"4": 0.6, "3": 0.4}, True),
        (KIND | {"max": 4}, {"4": 0.4, "3": 0.6}, False),
    ],
)
def test_a_required_metric_counts_by_its_likeliest_marks(judge, criterion, tokens, passes):
    judge.default = lambda request: one_token(tokens)
    gate = {"weight": 0, "judge": {"criteria": {"kind": criterion}}}
    metrics = {"gate": gate, "thanks": {"requires": "gate", "rule": {"contains": ["Thank"]}}}
    scorer = Scorer({"format_version": 2, "name": "gated", "metrics": metrics}, marks="probability")
    assert scorer.score(SAMPLE).score == passes


COOK = {
    "input": "Who took the key?",
    "output": "It can only have been the man who cooks.",
    "target": "the cook",
}


def test_an_answer_that_is_as_likely_wrong_as_right_earns_nothing(judge):
    judge.default = lambda request: one_token({"Yes": 0.5, "No": 0.5})
    result = Scorer("general365", metrics=["accuracy"], marks="probability").score(COOK)
    assert (result.score, result.usage.calls) == (0, 1)


def test_an_escalated_answer_gives_the_strong_judges_reason(judge):
    judge.script.extend([one_token({"Yes": 0.6, "No": 0.4}), lambda request: share_of_top(request, 0)])
    metric = (
        Scorer("general365", metrics=["accuracy"], escalate="openai/strong").score(COOK).metrics["accuracy"]
    )
    assert metric.value == 0
    assert "Probabilities" not in metric.reason
