import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_service.errors import InputError
from judge_service.rubric import parse_rubric
from judge_service.rubric.edits import append_item, set_text
from tests.workbench.test_routes import TEXTS

SMALL = "name: x\nmetrics:\n  m:\n    judge:\n      criteria: {a: {ask: Good}}  # last\n\n# The end."
WORKED = ["metrics", "m", "judge", "worked_examples"]
LAYOUTS = TEXTS | {
    "no last line end": SMALL,
    "Windows": SMALL.replace("\n", "\r\n"),
    "flush list": f"examples:\n- sample: {{output: a}}\n  name: |\n    one\n\n  expect: {{m: 1}}\n{SMALL}",
    "empty list": f"{SMALL}\nexamples: []\n",
    "flow list": f"{SMALL}\nexamples: [{{sample: {{output: a}}, expect: {{m: 1}}}},]\n",
    "block text last": f"{SMALL}\ndescription: >\n  Folded\n  text.\n\n# Gone by.\n",
}


def is_kept(before, after):
    """Whether `after` is `before` with one insertion."""
    same = next(
        (index for index, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), len(before)
    )
    return after.endswith(before[same:])


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_a_test_is_added_once_and_the_rest_stays_as_written(text):
    item = {"name": "çığ: #1", "sample": {"output": "two\nlines"}, "expect": {"score": 0.5}}
    edited = append_item(text, ["examples"], item)
    assert parse_rubric(edited).examples[-1].model_dump() == item
    assert is_kept(text, edited) and append_item(edited, ["examples"], item) == edited


@settings(max_examples=60)
@given(
    st.text(" \t\r\n#:-'\"\\x1\x85\u2028\ufeff\x07😀").filter(str.strip)
    | st.sampled_from(["tRUE", "1e3", "a\n\n"])
)
def test_any_text_becomes_a_worked_example_unchanged(text):
    item = {"text": text, "reason": "So.", "marks": {"a": "yes"}}
    edited = append_item(SMALL, WORKED, item)
    assert parse_rubric(edited).metrics["m"].judge.worked_examples[0].text.strip() == text.strip()
    assert is_kept(SMALL, edited)


def test_a_rubric_in_json_stays_json():
    text = json.dumps(parse_rubric(SMALL).model_dump(exclude_unset=True), indent=2)
    for number in "12":
        text = append_item(text, WORKED, {"text": number, "reason": "So.", "marks": {"a": "no"}})
    assert len(json.loads(text)["metrics"]["m"]["judge"]["worked_examples"]) == 2


def test_an_item_that_would_break_the_rubric_is_refused():
    with pytest.raises(InputError, match="is not a level"):
        append_item(SMALL, WORKED, {"text": "a", "reason": "So.", "marks": {"a": "maybe"}})
    with pytest.raises(InputError, match=r"no longer has .metrics\.m\.judge"):
        append_item(SMALL.replace(" m:", " renamed:"), WORKED, {"text": "a"})


@pytest.mark.parametrize("old", ["Be fair.  # Ours.", "|  # Ours.\n        Be fair."])
def test_a_text_that_is_set_keeps_its_comment(old):
    text = "name: a\nmetrics:\n  m:\n    judge:\n      instructions: %s\n      criteria: {c: {ask: Good}}\n"
    edited = set_text(text % old, ["metrics", "m", "judge", "instructions"], "One.\nTwo.")
    assert edited == text % "|-  # Ours.\n        One.\n        Two."
