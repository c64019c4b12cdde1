import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_service.graders.fields import field_text
from judge_service.sample import Sample
from tests.answer.test_grader import grade

CODE = "def f(x):\n    return g(x)\nassert f(3) == ??"
TEXTS = st.text("aB1 .,*'\"\\\n\t#:<>&{}[]()`$_-é!?", max_size=8) | st.sampled_from(
    ["value", "Thank you!", "Answer: 3", "<b>x</b>", "a &amp; b", "It is wrong. So no", r"\boxed{1}", "None"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2000) | TEXTS | st.binary(max_size=3),
    lambda items: (
        st.lists(items, max_size=3)
        | st.lists(items, max_size=3).map(tuple)
        | st.dictionaries(TEXTS | st.integers(0, 3), items, max_size=2)
    ),
    max_leaves=5,
)


def reply(field):
    return f'```json\n{{\n    "reasoning": "The answer is 9.",\n    "answer": {field}\n}}\n```'


@settings(max_examples=400)
@given(VALUES, VALUES)
def test_a_python_value_matches_only_itself(value, other):
    output = reply(json.dumps(repr(value)))
    assert grade(output, repr(value), input=CODE).value == 1
    # Without its quotes, a string may spell another value.
    if value != other and other != repr(value):
        assert grade(output, repr(other), input=CODE).value == 0


@settings(max_examples=300)
@given(TEXTS)
def test_a_string_needs_no_quotes_of_its_own(text):
    assert grade(reply(json.dumps(text)), repr(text), input=CODE).value == 1
    assert grade(reply(json.dumps(text + " ")), repr(text), input=CODE).value == 0


@pytest.mark.parametrize(
    ("target", "right", "wrong"),
    [
        ("True", ["true", '"true"', "True"], ['"1"', "\"'True'\"", "false"]),
        ("None", ["null", '"None"', "None"], ['""', '"[]"', "0"]),
        ("6", ["6", '"6"', '"6.0"'], ['"[6]"', "\"'6'\"", "[6]"]),
        ("0", ["0"], ["false", '"False"', '""']),
        ("'12'", ['"12"', "\"'12'\"", "'12'", '""12""'], ['"12.0"', '"012"']),
        ("''", ['""', r'"\"\""', "''"], ['" "', '"[]"', "null"]),
        ("' '", ['" "'], ['""', '"  "']),
        (r"'a\nb'", [r'"a\nb"', r'"a\\nb"', "\"'a\\nb'\""], ['"a b"']),
        ("[]", ["[]", '"[ ]"'], ['"()"', '"{}"', '"[[]]"', '""']),
        ("[1, 2]", ["[\n  1,\n  2\n]", '"[1,2]"'], ['"(1, 2)"', '"1, 2"', '"[2, 1]"', "\"['1', '2']\""]),
        ("(1, 2)", ['"(1,2)"', "(1, 2)", '"1, 2"'], ['"[1, 2]"']),
        ("['a', 'b']", ['["a", "b"]', '"["a", "b"]"', "['a', 'b']"], ['"ab"', '["A", "b"]', '["ab"]']),
        ("{'a': 1, 'b': None}", ['{"b": null, "a": 1}'], ['{"a": 1}', '{"a": true, "b": null}']),
        ("{'answer': 1}", ["\"{'answer': 1}\""], ["1"]),
        ("{1, 2}", ['"{2, 1}"'], ['"[1, 2]"']),
        ("b'ab'", ["\"b'ab'\""], ['"ab"', "\"'ab'\""]),
        ("'ab'", ["\"assert f(3) == 'ab'\""], ["\"'a' 'b'\"", "\"'ab' or 'ba'\"", "\"'ab' # or 'ba'\""]),
    ],
)
def test_a_json_field_may_hold_the_value_in_several_ways(target, right, wrong):
    assert [field for field in right if not grade(reply(field), target, input=CODE).value] == []
    assert [field for field in wrong if grade(reply(field), target, input=CODE).value] == []


@pytest.mark.parametrize(
    ("output", "target", "value"),
    [
        ("Answer: []", "[]", 1),
        ("[]", "[]", 1),
        (r"\boxed{[]}", "[]", 1),
        ("The answer is `''`.", "''", 1),
        ("<answer>{}</answer>", "{}", 1),
        ("Answer: ['']", "['']", 1),
        ("Answer: 'Wait. So, it ends'", "'Wait. So, it ends'", 1),
        ("Answer: 'ab.'", "'ab'", 0),
        ("The answer is ab.", "'ab'", 1),
        ("Answer: AB", "'ab'", 0),
        (r"\boxed{\text{'ab'}}", "'ab'", 1),
        ("Answer:\n```python\n[\n  'a',\n  'b'\n]\n```", "['a', 'b']", 1),
        ('```json\n{"a": [1, 2], "b": true}\n```', '{"b": true, "a": [1, 2]}', 1),
        ('Answer: ["no","on"]', '["noon"]', 0),
        ("Answer: [a, b]", "['a', 'b']", 1),
        ("Answer: 0", "[0]", 0),
        ('{"answer": "[6]"}', "6", 0),
        ("Answer: [[1], [2]]", "[1, 2]", 0),
        ("Answer: [1/2, 1]", "[0.5, 1]", 1),
        ("Answer: 'a'\nAnswer: 'b'", "'b'", 0),
        ('{"answer": "a"} or {"answer": "b"}', "'b'", 0),
        ('{"answer": "a"}\nThat is wrong.', "'a'", 0),
        ("Answer: 5\nI was to use this form.\nAnswer: []\nThe number goes inside.", "5", 1),
        ("<answer>\n1 2  \n3 4\n</answer>", "1 2\n3 4", 1),
        ("<answer>\n3 4\n1 2\n</answer>", "1 2\n3 4", 0),
        ("Final answer:\n```\n1 2\n3 4\n```", "1 2\n3 4", 1),
        ("Final answer:\n1 2\n3 4\n5 6", "1 2\n3 4", 0),
        ("Answer: 1 2 3 4", "1 2\n3 4", 0),
        ("Answer: [[1, 2], [3, 4]]", "1 2\n3 4", 1),
        (r"\boxed{\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}}", "1 2\n3 4", 1),
        ("Answer:\n1 23\n4 5", "12 3\n4 5", 0),
        ("<answer>\n10\n01\n</answer>", "01\n10", 0),
        ("<answer>✅❌\n❌✅</answer>", "✅❌\n❌✅", 1),
        ("<answer>❌✅\n✅❌</answer>", "✅❌\n❌✅", 0),
        ("⬛⬜\n⬜⬛", "⬛⬜\n⬜⬛", 1),
        ("Final answer:\n_ Q _\nQ _ _\n\nNo two attack.", "_ Q _\nQ _ _", 1),
        ("<answer>\n* . #\n# * .\n</answer>", "* . #\n# * .", 1),
        ("Answer:\n.#.\n#..", ".#.\n#..", 1),
        ("Answer: 34, 12", "12\n34", 1),
    ],
)
def test_values_and_grids_are_compared_exactly(output, target, value):
    assert grade(output, target).value == value


def test_a_large_grid_is_an_answer():
    rows = [[(row * column) % 10 for column in range(40)] for row in range(40)]
    grid = "\n".join(" ".join(map(str, row)) for row in rows)
    for output in (f"<answer>{grid}</answer>", f"Answer:\n{grid}", f"<answer>{rows}</answer>"):
        assert grade(output, grid).value == 1


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("Find the roots.", 1),
        ("Factor it in order to find the roots.", 1),
        ("D and E halve AB and AC, respectively. Find all lengths of DE.", 1),
        ("List the roots in increasing order.", 0),
        ("Sort these numbers.", 0),
        ("What are the mean and the variance, respectively?", 0),
    ],
)
def test_a_bare_list_has_an_order_only_if_the_question_asks_for_one(question, value):
    assert grade("Answer: 5, 1", "1, 5", input=question).value == value
    assert grade("Answer: 1 and 5", "1, 5", input=question).value == 1


def test_a_question_may_allow_any_order():
    output, target = 'Answer: [["aa"], ["a", "a"]]', '[["a", "a"], ["aa"]]'
    assert grade(output, target, input="Return the partitions in any order.").value == 1
    assert grade(output, target).value == 0


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        *((answer, 1) for answer in ("[5, 12]", "(5, 12)", "5, 12", "5 and 12", "[10/2, 12.0]", "$[5,12]$")),
        *((answer, 0) for answer in ("5", "12", "[12, 5]", "12, 5", "[5]", "[5, 12, 1]", "5 or 12", "5.12")),
    ],
)
def test_a_list_of_numbers_is_one_answer(answer, value):
    assert grade(f"Answer: {answer}", [5, 12]).value == value


@pytest.mark.parametrize(("answer", "value"), [("5", 1), ("12", 1), ("[5, 12]", 0)])
def test_any_target_makes_numbers_alternatives(answer, value):
    assert grade(f"Answer: {answer}", [5, 12], any_target=True).value == value


@pytest.mark.parametrize(
    ("answer", "value"), [("b", 1), ('["a", "b"]', 1), ("[a, b]", 1), ("['b', 'a']", 0), ("a or b", 0)]
)
def test_a_list_of_texts_means_any_one_or_the_whole_list(answer, value):
    assert grade(f"Answer: {answer}", ["a", "b"]).value == value


def test_a_judge_sees_a_list_of_numbers_as_one_value():
    assert field_text(Sample(output="", target=[5, 12]), "target") == "[5, 12]"
    assert field_text(Sample(output="", target=[5, 12], any_target=True), "target") == "5\n12"
    assert field_text(Sample(output="", target=[0, 1], choices=["x", "y"]), "target") == "A\nB"
