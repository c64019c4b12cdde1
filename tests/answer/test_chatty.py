import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service import Scorer
from judge_service.execution.process_pool import ProcessPool
from judge_service.reading.substance import substance_of

HERE = Path(__file__).parent
MISREAD = [json.loads(line) for line in (HERE.parent / "misread.jsonl").read_text("utf-8").splitlines()]
REPLIES = [
    pytest.param(*[*row, None][:3], id=f"{kind}: {row[1][:60]}")
    for kind, rows in tomllib.loads((HERE / "chatty.toml").read_text("utf-8")).items()
    for row in rows
]
ANSWERED = [reply.values for reply in REPLIES if reply.values[0] != "-"]
PIECES = st.sampled_from(sorted({word for reply in REPLIES for word in reply.values[1].split(" ")}))


@pytest.fixture(scope="module")
def score():
    scorers = {name: Scorer(name) for name in ("math", "mcq")}
    return lambda rubric="math", **sample: scorers[rubric].score(sample).metrics["accuracy"]


@pytest.mark.parametrize("case", MISREAD, ids=lambda case: f"{case['id']} {case['kind']}")
def test_each_reported_kind_of_misreading_is_scored_right(score, case):
    result = score(case["rubric"], output=case["output"], target=case["target"], choices=case.get("choices"))
    assert result.value == bool(case["right"])
    assert (result.answer is None) == (case["right"] is None)


@pytest.mark.parametrize(("answer", "output", "question"), REPLIES)
def test_only_the_stated_value_earns_credit(score, answer, output, question):
    others = set(re.findall(r"(?<![\d-])-?\d+", output)) - {answer}
    if output.endswith("is 5!") and answer == "120":
        others = set()  # Nothing tells this factorial from an exclamation.
    credited = {each for each in others | {answer} if score(output=output, target=each, input=question).value}
    assert credited == {answer} - {"-"}


@given(
    st.sampled_from(ANSWERED),
    st.sampled_from(["I hope this helps!", "Umarım işine yarar.", "希望对你有帮助！"]),
)
def test_thinking_before_and_a_courtesy_after_change_nothing(score, reply, courtesy):
    answer, output, question = reply
    thinking = "<think>The answer is 999.</think>"
    plain = score(output=output, target=answer, input=question)
    wrapped = score(output=f"{thinking}{output}\n\n{courtesy}", target=answer, input=question)
    assert (wrapped.value, wrapped.answer) == (1, plain.answer)
    assert wrapped.evidence.span == tuple(offset + len(thinking) for offset in plain.evidence.span)


@given(st.lists(PIECES | st.text(max_size=2)).map(" ".join))
def test_setting_aside_moves_no_digit_and_reading_never_fails(score, output):
    text, offset = substance_of(output)
    assert all(output[offset + index] == each for index, each in enumerate(text) if each.isdigit())
    result = score(output=output, target="no such answer")
    assert result.status == "scored"
    assert result.answer is None or 0 <= result.evidence.span[0] < result.evidence.span[1] <= len(output)


@pytest.mark.parametrize(
    "target",
    [
        "# 18",
        "## 18",
        '{"answer": "18"}',
        "9 * 2 = <<9*2=18>>18\nA: 18",
        "Final answer: 18",
        "<answer>18</answer>",
        "She sells 9 eggs. So she makes 9 * 2 = 18 dollars.",
        "She has 9 eggs. She sells each for 2, so she makes 18 dollars.",
        "Dokuz yumurta satar.\nCevap: 18",
    ],
)
def test_a_target_is_read_like_a_reply(score, target):
    results = [score(output=f"The answer is {number}.", target=target) for number in (18, 9)]
    assert [result.evidence.comparison for result in results] == ["equal", "different"]
    assert not any(result.evidence.unreadable_target for result in results)


@pytest.mark.parametrize("output", ["The answer is 18.", ""])
@pytest.mark.parametrize(
    "target",
    ["nan", "####", "{'text': ['18'], 'start': [3]}", "First 9 * 2 = 18 eggs.\nThen she sells some of the"],
)
def test_a_target_that_cannot_be_read_is_flagged(score, output, target):
    result = score(output=output, target=target)
    assert (result.value, result.evidence.unreadable_target) == (0, True)
    assert "target" in result.reason


@pytest.mark.parametrize(
    "target", ["Mumbai", "None", "x = 1\ny = 2", "# of legs", "St. Louis. Missouri", ["nan", "7"]]
)
def test_an_ordinary_target_is_not_flagged(score, target):
    assert score(output="The answer is 18.", target=target).evidence.unreadable_target is None


def test_a_unit_in_a_conclusion_counts(score):
    output = "We add the sides. So the fence is 24 m long."
    assert [score(output=output, target=target).value for target in ("24", "2400 cm", "24 cm")] == [1, 1, 0]


def test_a_formula_that_runs_out_of_time_says_so(score, monkeypatch):
    pool = ProcessPool("judge_service.graders.answer.algebra:run_task", cpu_seconds=0.1)
    monkeypatch.setattr("judge_service.graders.answer.score_answer.MATH_WORKERS", pool)
    result = score(output=r"\boxed{\prod_{k=1}^{100000000} (k^k + 1)}", target="1")
    assert (result.value, result.evidence.timed_out) == (0, True)
    assert "ran out of time" in result.reason


@pytest.mark.parametrize("target", ["10 years, as the waves are slow", "2.5 in. x 0.75 in.", "100!"])
def test_what_looks_like_a_remark_stays_if_the_target_has_it(score, target):
    assert score(output=f"The answer is {target}", target=target).value == 1


def test_a_remark_in_the_working_does_not_make_the_step_before_it_the_answer(score):
    assert score(output="The base is 5. Note that the height is 4. The area is 10.", target="5").value == 0


def test_a_reply_that_is_one_html_tag_is_the_answer(score):
    assert score(output="<br>", target="<br>").value == 1


def test_a_last_calculation_needs_no_full_stop_if_the_reply_is_known_to_be_whole(score):
    output = "He starts with all three boxes, or 3 * 6 = 18 eggs.\nTaking away those he ate: 18 - 4 = 14"
    ends = ("stop", None, "length")
    assert [score(output=output, target="14", finish_reason=end).value for end in ends] == [1, 0, 0]
