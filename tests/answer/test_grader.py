import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_service.errors import GradingError
from judge_service.execution import loop
from judge_service.graders import fallback
from judge_service.graders.answer import AnswerGrader
from judge_service.graders.base import Context
from judge_service.result import Mark, MetricResult, Usage, Verdict
from judge_service.sample import Sample

LINES = (Path(__file__).parent / "cases.jsonl").read_text(encoding="utf-8").splitlines()
WITH_JUDGE = AnswerGrader(fallback="judge")
VERDICT = Verdict(model="scripted", marks={"same": Mark(reason="An alias.", mark=1)}, reply="{}")
PIECES = [
    *(
        "\\boxed{",
        "\\{",
        "\\}",
        "**",
        "\\frac",
        "\\sqrt",
        "\\text{",
        "25",
        "000",
        "km",
        " or ",
        " and ",
        "not",
    ),
    *("million", "yes", "Answer:", "####", "<think>", "</think>", "<answer>", "So "),
    *"{}()[]$^_=≈<≤≠∈∪∖±∞,.:;/-+%°|!²½٣01exymABİ十万",
]
TEXTS = st.lists(st.sampled_from([*PIECES, " ", "\n"]) | st.text(max_size=2), max_size=14).map("".join)


def grade(output, target, spec=None, **fields):
    sample = Sample(output=output, target=target, **fields)
    result = (spec or AnswerGrader()).evaluate(sample, Context(None, None, Usage()))
    return result if isinstance(result, MetricResult) else loop.submit(result).result()


@pytest.fixture
def asked(monkeypatch):
    """The answers that a judge, which accepts them all, was asked about."""
    answers = []

    async def judge_answer(panel, sample, answer, targets, terms, usage):
        answers.append(answer)
        return 1.0, [VERDICT]

    monkeypatch.setattr(fallback, "judge_answer", judge_answer)
    return answers


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: str(case["id"]))
def test_reported_misreadings_are_scored_right(case):
    assert grade(case["output"], case["target"]).value == case["metadata"]["equal"]


def test_the_evidence_points_into_the_whole_output():
    result = grade("<think>9</think>Answer: **12**.", 12)
    assert (result.value, result.answer) == (1, "12")
    assert (result.evidence.rule, result.evidence.span, result.evidence.comparison) == (
        "label",
        (26, 28),
        "equal",
    )


@pytest.mark.parametrize(
    ("output", "target"),
    [
        ("0", 0),
        ("0.0000001", 1e-7),
        ("No.", False),
        ("Yes.", " Yes"),
        ("2", ["", "x+1", 2]),
        ("1+x", [3, "x+1"]),
    ],
)
def test_a_target_may_be_of_any_type(output, target):
    assert grade(output, target).value == 1


@pytest.mark.parametrize("target", [None, "", " ", [], [""]])
def test_a_sample_without_a_target_is_an_error(target):
    with pytest.raises(GradingError, match='"target" is') as caught:
        grade("12", target)
    assert caught.value.kind == "bad_sample"


@pytest.mark.parametrize(
    ("float_round", "value"), [(2, 1), ("2", 1), (2.0, 1), (3, 0), (0, 0), ("-1", 0), ("", 0)]
)
def test_float_round_sets_the_places_to_compare(float_round, value):
    assert grade("3.1416", "3.14", float_round=float_round).value == value


def test_a_float_round_that_is_no_number_is_an_error():
    with pytest.raises(GradingError, match="float_round"):
        grade("1", "1", float_round="two")


def test_a_turkish_reply_may_group_thousands_with_a_dot():
    assert grade("Cevap: 1.250 TL", 1250).value == 1
    assert grade("Answer: 1.250", 1250).value == 0


@pytest.mark.parametrize("target", [3, 4])
@pytest.mark.parametrize(
    "output",
    [
        r"\boxed{3} or \boxed{4}",
        r"$\boxed{3}$, $\boxed{4}$",
        "\\boxed{3}\n\\boxed{4}",
        r"It is \boxed{3}. Alternatively, it is \boxed{4}.",
        r"$\boxed{3}$ or maybe 4",
        r"The answer is either $4$ or $\boxed{3}$.",
        r"\boxed{4 or \boxed{3}}",
        r"\boxed{3} or four",
        r"\boxed{3}, 4, 5",
        r"If n is even, \boxed{4}. If n is odd, \boxed{3}.",
        "Answer: 3. It could also be 4.",
        "Answer: 3, which might be 4",
        "Answer: 3\nAnswer: 4",
        "The answer is 3. The answer is 4.",
        "The answer is 3. Or maybe 4.",
        "The answer is 3 (or 4).",
        "The answer is 3/4",
        "## 最终答案\n3\n4",
        "## Final answer\n- 3 apples\n- 4 apples",
        "#### 3\n#### 4",
        "<answer>3</answer><answer>4</answer>",
        "3\n4",
        "I counted. So it is **3** or **4**.",
    ],
)
def test_listing_several_answers_earns_nothing(output, target):
    assert grade(output, target).value == 0


def test_an_answer_may_come_in_several_boxes():
    assert grade(r"The roots are $x=\boxed{3}$ and $x=\boxed{4}$.", "4, 3").value == 1


def test_a_cut_off_reply_has_no_conclusion():
    output = "She sells 9 eggs. So she has 18 left."
    assert grade(output, 18).value == 1
    assert grade(output, 18, finish_reason="length").answer is None


def test_cannot_tell_scores_zero_and_says_so():
    result = grade("Answer: Bombay", "Mumbai")
    assert (result.value, result.evidence.comparison) == (0, "cannot_tell")
    assert "cannot tell" in result.reason


@pytest.mark.parametrize(
    ("output", "target", "answer"),
    [
        ("Answer: Bombay", "Mumbai", "Bombay"),
        (r"\boxed{n+1}", "m+1", "n+1"),
        ("She sells 9 eggs. So she makes $18 a day.", 18, None),
        ("Yes, I know this one: the city was once called Bombay.", "Mumbai", None),
    ],
)
def test_the_judge_gets_what_the_rules_cannot_tell(asked, output, target, answer):
    result = grade(output, target, WITH_JUDGE)
    assert asked == [answer]
    assert (result.value, result.answer, result.reason) == (1, answer, "An alias.")
    assert (result.evidence.comparison, result.evidence.verdicts) == ("cannot_tell", [VERDICT])


@pytest.mark.parametrize(
    ("output", "target"),
    [("12", 2), ("Answer: B", "C"), ("Yes.", "no"), ("答案：蓝色", "红色"), (" ", 7), ("<think>7, but", 7)],
)
def test_the_judge_is_not_asked_the_obvious(asked, output, target):
    assert grade(output, target, WITH_JUDGE).value == 0
    assert asked == []


@pytest.mark.parametrize(
    "ending",
    ["## 最终答案\n", "所以答案是7。\n## 最终答案\n\n**", "Final answer:", "The answer is", r"$\boxed{"],
)
def test_a_reply_that_stops_at_its_marker_is_unanswered(asked, ending):
    result = grade(f"## 推理过程\n3 + 4 = 7\n\n{ending}", 7, WITH_JUDGE)
    assert (result.value, result.answer, asked) == (0, None, [])
    assert result.reason == "the reply stops before its final answer"


@pytest.mark.parametrize(("output", "value"), [("C and A", 1), ("A", 0)])
def test_a_list_of_right_options_is_one_target(output, value):
    assert grade(output, ["A", "C"], answer_type="multiple_choice").value == value


@settings(max_examples=200)
@given(st.sampled_from(["{}", "Answer: {}", r"\boxed{{{}}}"]), TEXTS, TEXTS.filter(str.strip) | st.integers())
def test_no_text_raises_and_the_span_lies_in_the_output(frame, text, target):
    output = frame.format(text)
    result = grade(output, target)
    assert (result.answer is None) == (result.evidence.span is None)
    if result.evidence.span:
        start, end = result.evidence.span
        assert 0 <= start < end <= len(output)


@given(st.integers(), st.integers())
def test_whole_numbers_match_only_themselves(answer, target):
    assert grade(f"#### {answer:,}", answer).value == 1
    assert grade(f"#### {answer:,}", target).value == (answer == target)
