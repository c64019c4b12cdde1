"""The rule's vocabulary, JSON Schemas and tool calls."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service import Scorer
from judge_service.graders.rule.language import LANGUAGES
from judge_service.rubric import RubricError

PERSON = {
    "type": "object",
    "required": ["name"],
    "properties": {"name": {"type": "string"}, "pets": {"items": {"$ref": "#/$defs/pet"}}},
    "$defs": {"pet": {"enum": ["cat", "dog"]}},
}
SLOW = "(a|aa)+$"


def scorer(**rule):
    return Scorer({"name": "a", "metrics": {"m": {"rule": rule}}})


def grade(output, **rule):
    return scorer(**rule).score({"output": output}).metrics["m"]


@pytest.mark.parametrize(
    ("rule", "passes", "fails"),
    [
        ({"words": {"exactly": 2}}, "it's fine", "fine"),
        ({"words": {"below": 3}}, "a b", "a b c"),
        ({"words": {"exactly": 3, "split": "punctuation"}}, "it's घोड़ा", "a b"),
        ({"sentences": {"exactly": 2, "split": "punctuation"}}, "Hi\nDr. J. Lee... yes. Go!", "One\nTwo"),
        ({"characters": {"max": 3}}, " a\r\nb\n", "abcd"),
        ({"lines": {"exactly": 2}}, "a\n\nb\n", "a b"),
        ({"contains_any": ["yes", "no"]}, "oh no", "maybe"),
        ({"excludes": "cat", "whole_words": True}, "a category of bobcat", "the _cat_'s"),
        ({"contains": "猫", "whole_words": True}, "我爱猫和狗", "我爱狗"),
        ({"contains": "घर", "whole_words": True}, "यह घर है", "घरों में"),
        ({"occurrences": {"of": "e", "exactly": 2}, "ignore_case": True}, "Eve", "eve eel"),
        ({"occurrences": {"of": "#", "min": 2}}, "#a #b", "#a"),
        ({"occurrences": {"of": "café", "exactly": 2}}, "caf\u00e9 cafe\u0301", "café"),
        ({"starts_with": "Dear"}, "\n Dear Ann", "dear Ann"),
        ({"starts_with": "No", "whole_words": True}, "No, sir", "Nothing"),
        ({"ends_with": "The end."}, "So. The end.\r\n", '"So. The end."'),
        ({"ends_with": "bye", "allow_quotes": True, "ignore_case": True}, '"Well, BYE"', "by"),
        ({"wrapped_in": '"'}, ' "Hi"\n', '"'),
        ({"first_word": {"word": "Then", "paragraph": 2}}, 'One.\r\n\r\n"Then: two', "One.\n\nThence two"),
        ({"first_word": {"word": "Then", "paragraph": 2}}, "One.\n\n\n\nThen", "Then"),
        ({"first_word": {"word": "Note", "not_before": ":"}}, "Note", "Note: this"),
        ({"case": "lower"}, "çay 4 two!", "çay 4 Two"),
        ({"case": "upper"}, "ÇAY!", "123"),
        ({"capital_words": {"exactly": 4}}, "I'm at NASA's U.S. X-RAY lab, O'Neil", "I AM"),
        ({"language": "tr"}, "Bugün hava çok güzel, yürüyüşe çıkalım.", "The weather is lovely today."),
        ({"language": "en"}, "THE WEATHER IS LOVELY TODAY, SO LET US WALK.", "12345"),
        ({"language": "de"}, "Hello! " * 20 + "Das Wetter ist heute schön. " * 200, "Il fait très beau."),
        ({"bullets": {"exactly": 2}}, "* a\r\n  - b\r\n---\n* * *\r\n**c**\n*d*", "* a"),
        ({"numbered_items": {"exactly": 2}}, "1. a\n**2)** b\n3.5 kg", "1. a"),
        ({"highlights": {"exactly": 3}}, "* *a* and **b**\n***c***\n***", "*a\nb* ** **"),
        ({"placeholders": {"min": 2}}, "[name] of [[city]]", "[name] [open\n]"),
        ({"title": True}, "<<<A > B>>>", "<< >> <<a\nb>>"),
        ({"sections": {"marker": "Day", "exactly": 2}}, "Day 1: a\nDay2 b. Day off", "Day 1, day 2"),
        ({"parts": {"divider": "***", "exactly": 2}}, "***\na\n***\nb\n***", "a *** *** b"),
        ({"parts": {"divider": "--", "exactly": 2, "distinct": True}}, "a -- b", "a -- a"),
        ({"parts": {"divider": "\n\n", "exactly": 3}}, "a\r\n\r\n---\n\n\n\nb", "a\nb\nc"),
        ({"postscript": "P.S."}, "Bye.\np. s. Call me", "Buy chips. See you at the shop.s."),
        ({"valid_json": True, "allow_fence": True}, "```JSON\n[1]\n```\n", "Here:\n```json\n[1]\n```"),
        ({"excludes": "*", "case": "lower", "loose": True}, "Sure:\n**hi**\nBye", "Sure:\nHi\nBye"),
        ({"words": {"max": 1}, "loose": True}, "Sure thing:\nhi", "two words"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_check_tells_a_text_that_passes_from_one_that_fails(rule, passes, fails):
    assert [grade(text, **rule).value for text in (passes, fails)] == [1, 0]


@given(st.text('aAİ1. \n\r*<>[]"-é\u0301', max_size=30))
def test_every_text_gets_a_value_and_a_span_inside_it(text):
    few = {"max": 1}
    checks = [
        *({key: few} for key in ("bullets", "highlights", "placeholders", "capital_words", "lines")),
        *({key: "aé"} for key in ("starts_with", "ends_with", "wrapped_in", "postscript")),
        {"first_word": {"word": "a"}},
        {"case": "lower"},
        {"title": True},
        {"json_schema": {}, "allow_fence": True},
    ]
    checker = scorer(checks_from="metadata.checks", allow_quotes=True, whole_words=True, loose=True)
    for check in checks:
        metric = checker.score({"output": text, "checks": [check]}).metrics["m"]
        start, end = metric.evidence.span or (0, 0)
        assert metric.value in (0, 1)
        assert 0 <= start <= end <= len(text)


def test_the_listed_languages_are_the_models():
    from py3langid import rank

    assert sorted(code for code, _ in rank("a") if len(code) == 2) == LANGUAGES


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"language": "english"}, "unknown language"),
        ({"words": {"min": 1, "exactly": 2}}, "cannot go with"),
        ({"sections": {"marker": "Day"}}, "allows any count"),
        ({"lines": {"min": 3, "below": 3}}, "no count is"),
        ({"bulets": {"max": 1}}, 'did you mean "bullets"'),
        ({"tool_called": {"name": "a", "argumnts": {}}}, 'did you mean "arguments"'),
        ({"json_schema": {"type": "text"}}, r"no JSON Schema: at \$.type"),
        ({"json_schema": {"requried": ["a"]}}, 'did you mean "required"'),
        ({"json_schema": {"properties": {"a": {"max_items": 2}}}}, 'did you mean "maxItems"'),
        ({"json_schema": {"$schema": "mine"}}, "names no draft"),
        ({"json_schema": {"items": {"$ref": "https://schemas.invalid/a.json"}}}, "nothing is fetched"),
        ({"json_schema": {"$defs": {"a": {"$ref": "other.json#/b"}}}}, "nothing is fetched"),
        ({"json_schema": {"$ref": "#/$defs/absent"}}, "not in this schema"),
        ({"json_schema": {"$ref": "#/x", "x": {"$ref": "other.json"}}}, "nothing is fetched"),
        ({"json_schema": {"propertyNames": {"pattern": "(a{300}){300}"}}}, "too big"),
        ({"json_schema": {"patternProperties": {"a": {}}, "unevaluatedProperties": False}}, "cannot go with"),
    ],
)
def test_a_bad_check_is_a_mistake_in_the_rubric(rule, message):
    with pytest.raises(RubricError, match=message):
        scorer(**rule)


@pytest.mark.parametrize(
    ("output", "value", "reason"),
    [
        ('{"name": "Ada", "pets": ["cat"]}', 1, "fits the schema"),
        ({"name": "Ada"}, 1, "fits the schema"),
        ("{}", 0, "at $: 'name' is a required property"),
        ('{"pets": ["cat", "eel"], "name": 1}', 0, "at $.pets[1]: 'eel' is not one of"),
        ('```json\n{"name": "Ada"}\n```', 0, "code fence"),
        ('Here:\n```json\n{"name": "Ada"}\n```', 0, "code fence"),
    ],
)
def test_a_schema_gives_the_path_of_the_first_fault(output, value, reason):
    metric = grade(output, json_schema=PERSON)
    assert (metric.value, metric.evidence.rule) == (value, "json_schema")
    assert reason in metric.reason


@pytest.mark.parametrize(
    ("schema", "passes", "fails"),
    [
        ({"multipleOf": 0.01}, "19.99", "1e999"),
        ({"uniqueItems": True}, "[1, true, [1], {}]", '[{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]'),
        ({"pattern": r"^\p{Lu}"}, '"Çay"', '"çay"'),
        ({"patternProperties": {"^x": {"const": 1}}}, '{"x1": 1, "y": 2}', '{"x1": 2}'),
        ({"patternProperties": {"^x": {}}, "additionalProperties": False}, '{"x1": 1}', '{"y": 1}'),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"const": 1}]}, "[1, 2]", "[2]"),
        ({"type": "array", "items": {"$ref": "#"}}, "```\n[[], [[]]]\n```", "[[1]]"),
    ],
)
def test_a_schemas_keywords_mean_what_the_standard_says(schema, passes, fails):
    assert [grade(text, json_schema=schema, allow_fence=True).value for text in (passes, fails)] == [1, 0]


@pytest.mark.parametrize(
    "schema",
    [
        {"propertyNames": {"pattern": SLOW}},
        {"additionalProperties": False, "patternProperties": {SLOW: {}}},
        {"propertyNames": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": SLOW}},
        {"$ref": "#"},
        {
            "$ref": "#/$defs/40",
            "$defs": {"0": {}} | {str(n + 1): {"allOf": [{"$ref": f"#/$defs/{n}"}] * 2} for n in range(40)},
        },
    ],
    ids=["pattern", "keys", "other draft", "circle", "doubling"],
)
def test_a_schema_that_would_never_finish_is_an_error_and_no_zero(schema, monkeypatch):
    monkeypatch.setattr("judge_service.patterns.PATTERN_SECONDS", 0.05)
    metric = grade(json.dumps({"a" * 80 + "!": 1}), json_schema=schema)
    assert (metric.kind, metric.value) == ("worker_failed", None)


def calling(name, arguments):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@pytest.mark.parametrize(
    ("output", "called", "reason"),
    [
        (calling("book", '{"seats": 1.0, "city": "Oslo"}'), True, '"book" is called with {"seats": 1.0'),
        ([calling("book", '{"seats": 2}'), calling("book", '{"seats": 1}')], True, "is called"),
        (calling("book", '{"seats": true}'), False, 'with {"seats": true}, not {"seats": 1}'),
        (calling("book", '{"seats": 1'), False, "is called with"),
        (calling("search", '{"seats": 1}'), False, 'not called, only "search"'),
        ('I would call book({"seats": 1}).', False, "no tool is called"),
    ],
)
def test_a_tool_call_is_required_or_forbidden(output, called, reason):
    tool = {"name": "book", "arguments": {"seats": 1}}
    required, forbidden = grade(output, tool_called=tool), grade(output, tool_not_called=tool)
    assert (required.value, forbidden.value) == (called, not called)
    assert reason in required.reason


def test_doing_nothing_earns_nothing():
    assert grade("", tool_not_called="delete").value == 0
    assert grade(calling("book", "{}"), tool_called="book").value == 1
    assert grade(calling("book", "{}"), tool_called="book", words={"max": 5}).value == 0
