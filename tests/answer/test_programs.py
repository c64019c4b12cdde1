import pytest

from judge_service.readers.layouts.cells import as_target
from tests.answer.test_grader import grade

CALL = "f('x.y', 2)"
QUESTION = f"Example:\nassert f(17) == 17\n\ndef f(text, n):\n    return g(text)[n:]\nassert {CALL} == ??"
FRAMES = [
    "[ANSWER]\nassert CALL == VALUE\n[/ANSWER]",
    "[ANSWER] assert CALL == VALUE [/ANSWER]",
    "[ANSWER]VALUE[/ANSWER]",
    "So the answer is 5 at first.\n[/THOUGHT]\n[ANSWER]\nassert CALL == VALUE  # sliced\n",
    "assert CALL == VALUE\n[/ANSWER]\n[PYTHON]\nassert f(8) == ??\n[/PYTHON]\n"
    "[ANSWER]assert f(8) == 8[/ANSWER]",
    "Here it is:\n```python\nassert CALL == VALUE\n```\nThe slice drops 2 characters.",
    "We slice at 2. So the function returns `VALUE`.",
    "We slice at 2.\n\nThe output is:\n```python\nVALUE\n```",
    "We slice at 2.\nOutput: VALUE",
    "We slice at 2.\nAnswer: VALUE",
]
PAIRS = [
    ("'abc'", "'Abc'"),
    ("' '", "''"),
    ("'123'", "123"),
    ("123", "'123'"),
    ("'True'", "True"),
    ("0", "False"),
    ("(1, 2)", "[1, 2]"),
    ("{1: None}", "{1: 0}"),
    ("'a or b. C'", "'a or b'"),
    ("'x == y'", "'y'"),
]


@pytest.mark.parametrize("frame", FRAMES)
def test_a_predicted_value_is_read_in_each_usual_form(frame):
    frame = frame.replace("CALL", CALL)
    for right, wrong in PAIRS:
        assert grade(frame.replace("VALUE", right), right, input=QUESTION).value == 1, right
        assert grade(frame.replace("VALUE", wrong), right, input=QUESTION).value == 0, wrong


@pytest.mark.parametrize(
    "output",
    [
        "assert CALL == 'a' or CALL == 'b'",
        "[ANSWER]\nassert CALL == 'a'\nassert CALL == 'b'\n[/ANSWER]",
        "[ANSWER]'a'[/ANSWER] or [ANSWER]'b'[/ANSWER]",
        "assert CALL == 'b' + 'a'",
        "assert CALL != 'b'",
        "assert CALL == 'b'\n\nWait, that is wrong.",
        "assert CALL == 'b'\n\nFinal answer: 'c'",
        "If n were 1, we would have `assert CALL == 'b'`.",
        "It returns `'a'` or `'b'`.",
        "It does not return `'b'`.",
        "The slice returns `'b'`. Doubling it makes `'bb'`, which",
        "<think>assert CALL == 'b'",
    ],
)
@pytest.mark.parametrize("target", ["'a'", "'b'"])
def test_a_value_that_is_not_committed_to_earns_nothing(output, target):
    assert grade(output.replace("CALL", CALL), target, input=QUESTION).value == 0


def test_a_copied_example_is_no_prediction():
    assert grade("The example was:\n```python\nassert f(17) == 17\n```", "'17'", input=QUESTION).value == 0


def test_a_revised_assertion_counts():
    output = f"assert {CALL} == 'a'\n\nI forgot the slice, so the line becomes:\nassert {CALL} == 'b'"
    assert grade(output, "'b'", input=QUESTION).value == 1


@pytest.mark.parametrize("value", ["5", "'a b'", "['a', 1]"])
def test_an_assertion_is_read_without_the_question(value):
    assert grade(f"[ANSWER]\nassert f([1]) == {value}\n[/ANSWER]", value).value == 1


def test_the_quotes_of_a_json_field_may_be_the_strings_own():
    assert grade('{"answer": "123"}', "'123'", input=QUESTION).value == 1
    assert grade('{"answer": "assert f(1) == 123"}', "'123'", input=QUESTION).value == 0


@pytest.mark.parametrize("cell", ["['']", "['a']", "['a', 'b']", "['a', 1]", "['a', None]", "['a', ['b']]"])
def test_a_list_in_a_file_completes_an_assertion_only_as_a_whole(cell):
    assert grade(f"Answer: {cell}", as_target(cell), input=QUESTION).value == 1
    for wrong in ("'a'", "['a', '1']"):
        assert grade(f"Answer: {wrong}", as_target(cell), input=QUESTION).value == 0


def test_a_program_may_stand_in_a_field_beside_its_arguments():
    row = {"input": "'12'", "code": "def f(a):\n    return a"}
    outputs = ["[ANSWER]12[/ANSWER]", "Therefore, the function returns `'12'`."]
    assert [grade(output, "'12'", **row).value for output in outputs] == [0, 1]
