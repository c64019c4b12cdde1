import asyncio

import pytest

from judge_service.errors import GradingError
from judge_service.reading.reply import reply_text
from judge_service.result import Verdict

CITIES = ["Ankara", "İzmir", "Iğdır", "Sinop"]
STRICT_LETTER = {"letters": "ABCD", "format": "letter", "strict": True}
STRICT_LINE = {"format": "answer-line", "strict": True}
VERDICTS = [Verdict(model="scripted", marks={}, reply="{}")]


@pytest.mark.parametrize(
    "target", ["B", " B", "b", "(B)", "B)", "B.", 1, 1.0, "İzmir", " İzmir ", ["B"], [1], "IZMIR"]
)
def test_a_target_is_a_letter_an_index_or_a_text(grade, target):
    assert [grade(output, target, choices=CITIES).value for output in "AB"] == [0, 1]


@pytest.mark.parametrize("target", ["BD", "DB", "B, D", ["BD"], ["B", "D"], [1, 3], ["İzmir", "d"]])
def test_a_target_of_several_options_needs_all_of_them(grade, target):
    assert [grade(output, target, choices=CITIES).value for output in ("BD", "B", "BCD")] == [1, 0, 0]


@pytest.mark.parametrize(
    ("target", "choices", "letter"),
    [
        ("A", ["B", "A"], "A"),  # a letter comes before a text
        ("K", ["L", "K"], "B"),
        ("a", ["b", "a"], "B"),
        ("AB", ["O", "A", "B", "AB"], "D"),
        ("2", ["2", "1", "0"], "A"),  # a string is never an index
    ],
)
def test_a_target_that_could_be_read_two_ways(grade, target, choices, letter):
    assert grade(letter, target, choices=choices).value == 1


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (None, "is missing"),
        ([], "is missing"),
        ("", "names no option"),
        ("E", "one of the letters ABCD"),
        ("1", "names no option"),
        ("Bursa", "names no option"),
        (4, "from 0 to 3"),
        (-1, "from 0 to 3"),
        (1.5, "put it in quotes"),
        (True, "not a letter"),
        (["A", "Z"], '"Z" names no option'),
    ],
)
def test_an_impossible_target_is_an_error_and_not_a_zero(grade, target, message):
    with pytest.raises(GradingError, match=message) as raised:
        grade("A", target, choices=CITIES)
    assert raised.value.kind == "bad_sample"


def test_a_target_text_that_two_options_share_is_an_error(grade):
    with pytest.raises(GradingError, match="exactly one option"):
        grade("A", "same", choices=["same", "same"])


def test_letters_come_from_the_rubric_then_the_options_then_a_to_j(grade):
    assert grade("ANSWER: J").answer == "J"
    assert grade("ANSWER: E", choices=CITIES).answer is None
    assert grade("ANSWER: G", 1, {"letters": "FGHJ"}, choices=CITIES).value == 1
    with pytest.raises(GradingError, match="at most 26"):
        grade("A", choices=list(map(str, range(27))))


@pytest.mark.parametrize(
    ("output", "target", "value"),
    [("AB", "AB", 1), ("A", "AB", 0.5), ("AC", "AB", 0), ("ABC", "AB", 0), ("AB", "A", 0), ("无", "AB", 0)],
)
def test_partial_credit_is_for_some_right_options_and_no_wrong_one(grade, output, target, value):
    assert grade(f"【答案】 {output} <eoa>", [target], {"partial": 0.5}).value == value


@pytest.mark.parametrize("output", ["a", "E", "A)", "Cevap: A", "AB", "Ａ", "Ankara"])
def test_a_strict_letter_takes_nothing_else_and_says_so(grade, output):
    result = grade(output, "A", STRICT_LETTER, choices=CITIES)
    assert (result.value, result.answer, result.evidence.in_format) == (0, None, False)
    assert "upper-case A, B, C or D" in result.reason


@pytest.mark.parametrize(
    ("output", "spec", "value"),
    [
        (" A\n", STRICT_LETTER, 1),
        ("<think>B?</think>\nA", STRICT_LETTER, 1),
        ("It is inland.\nANSWER: A\n", STRICT_LINE, 1),
        ("ANSWER: A\nIt is inland.", STRICT_LINE, 0),
        ("So ANSWER: A", STRICT_LINE, 0),
        ("**ANSWER: A**", STRICT_LINE, 0),
        ("A", STRICT_LINE, 0),
    ],
)
def test_strict_scores_only_the_format_asked_for(grade, output, spec, value):
    result = grade(output, "A", spec)
    assert (result.value, result.evidence.in_format) == (value, bool(value))


@pytest.mark.parametrize(
    ("output", "name", "in_format"),
    [
        ("A", None, True),
        ("ANSWER: A", None, True),
        ("The answer is A", None, False),
        ("A", "answer-line", False),
        ("ANSWER: A", "letter", False),
    ],
)
def test_the_format_is_reported_but_not_required_unless_strict(grade, output, name, in_format):
    result = grade(output, "A", {"format": name})
    assert (result.value, result.evidence.in_format) == (1, in_format)


@pytest.mark.parametrize(
    ("output", "finish_reason", "reason"),
    [
        (" ", None, "empty"),
        ("<think>ANSWER: A", None, "only thinking"),
        ("First, the mass is", "length", "cut off"),
        ("Hard to say.", "stop", "commits to no option"),
    ],
)
def test_no_answer_scores_zero_with_its_reason(grade, output, finish_reason, reason):
    result = grade(output, finish_reason=finish_reason)
    assert (result.status, result.value, result.answer) == ("scored", 0, None)
    assert reason in result.reason


@pytest.mark.parametrize(("read", "value"), [("A", 1), ("B", 0), (None, 0)])
def test_the_judge_reads_what_the_rules_cannot(grade, monkeypatch, read, value):
    async def judge_choice(panel, sample, letters, several, usage):
        assert (letters, several) == ("ABCD", False)
        return read, VERDICTS

    monkeypatch.setattr("judge_service.graders.choice.score_choice.judge_choice", judge_choice)
    result = asyncio.run(grade("The capital.", "A", {"fallback": "judge"}, choices=CITIES))
    assert (result.value, result.answer) == (value, read)
    assert (result.evidence.rule, result.evidence.verdicts) == ("judge", VERDICTS)


@pytest.mark.parametrize(("output", "value"), [("ANSWER: A", 1), ("", 0), ("<think>Perhaps A", 0)])
def test_the_judge_is_not_asked_about_a_read_or_an_absent_reply(grade, output, value):
    assert grade(output, "A", {"fallback": "judge"}).value == value


@pytest.mark.parametrize(
    ("output", "reply"),
    [
        ("no tags", "no tags"),
        ("<think>a</think>b", "b"),
        ("a</think>b", "b"),
        ("<think>a", ""),
        ("<think>a</think>b<think>c", "b"),
        ("<think>a</think>b<think>c</think>\n", "b"),
        ("<think>a</think>b<think>c</think>d", "d"),
        ("[THINK]a[/THINK]b", "b"),
        ("◁think▷a◁/think▷b", "b"),
        ("<|channel|>analysis<|message|>a<|end|><|channel|>final<|message|>b", "b"),
        ("<|channel>thought\na<channel|>b", "b"),
        ("<|channel>thought\na", ""),
    ],
)
def test_the_reply_is_the_last_part_that_is_not_thinking(output, reply):
    assert reply_text(output) == reply


@pytest.mark.parametrize("spec", [{}, {"fallback": "judge"}])
def test_several_letters_for_one_right_option_are_named_in_the_reason_and_not_judged(grade, spec):
    result = grade("ANSWER: A, B", "B", spec)
    assert (result.value, result.answer) == (0, None)
    assert result.reason == "the reply picks A, B, but the question has one right option"
