import copy
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from judge_service.rubric import Rubric, RubricError, parse_rubric, read_rubric, validate_rubric
from judge_service.rubric.document import parse_document

TONE = (Path(__file__).parents[2] / "examples/rubrics/support-tone.yaml").read_text("utf-8")
TONE_DATA = parse_document(TONE).data
MCQ = "name: a\nmetrics: {m: {choice: {}}}\n"


def mistakes(text):
    with pytest.raises(RubricError) as refusal:
        parse_rubric(text)
    return [(problem.line, problem.message) for problem in refusal.value.problems]


def metric(body):
    return f"name: a\nmetrics:\n  m: {body}\n"


def criterion(body):
    return metric(f"{{judge: {{criteria: {{ok: {{ask: a}}, c: {body}}}}}}}")


def example(sample, expect="{m: 1}"):
    return f"{MCQ}examples: [{{sample: {sample}, expect: {expect}}}]\n"


MANY = """\
name: a
pass_mark: 70                  # from 0 to 1
metrics:
  first:
    wieght: 2                  # did you mean "weight"?
    optional: no               # write false
    choice:                    # write `choice: {}`
  second:
    weight: -1                 # never negative
    requires: frist            # did you mean "first"?
    otherwise: zero            # needs a `when`
    jugde:                     # did you mean "judge"?
      show:
        - inptu                # did you mean "input"?
      criteria:
        a:
          ask: Good?
          ask: Bad?            # repeated from line 17
          levels:
            - high
            - 5                # put quotes
        b:
          ask: &shared Good?
          weight: heavy        # not a number
          max: 5
          anchors:
            7: superb          # not from 0 to 5
        c:
          ask: *shared         # aliases
      worked_examples:
        - text: t
          reason: r
          marks:
            a: high
            b: 9               # from 0 to 5
examples:
  - sample:
      output: x
      taget: B                 # write "target"
      images: [cat.png]        # data URI
    expect:
      second.b: 1
      secnod: 1                # did you mean "second"?
"""


def test_every_mistake_is_reported_once_at_its_own_line():
    expected = {n: line.split("# ")[1] for n, line in enumerate(MANY.splitlines(), 1) if "# " in line}
    found = mistakes(MANY)
    assert [line for line, _ in found] == list(expected)
    for line, message in found:
        assert expected[line] in message


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        (metric("{}"), "has no grader"),
        (metric("{choice: {}, answer: {}}"), "a metric has one grader"),
        (metric("{choice: {}, when: }"), "has no value"),
        (metric("{choice: {}, weight: .nan}"), "not a number"),
        (metric("{choice: {}, weight: 1e999}"), "Infinity"),
        (metric("{choice: {}, weight: true}"), "not a number"),
        (metric("{choice: {}, requires: m}"), "m requires m"),
        (metric("{choice: {}, when: source}"), '"metadata.source"'),
        (metric("{choice: {}, letters: ABC}"), "belongs under `choice`"),
        (metric("{choice: {weight: 1}}"), "indent it less"),
        (metric("{choice: {letters: AAB}}"), "repeats a letter"),
        (metric("{choice: {strict: true}}"), "needs a `format`"),
        (metric("{choice: {format: leter}}"), 'did you mean "letter"'),
        (metric("{answer: {tolerance: -1}}"), "0 or more"),
        (metric("{judge: {}}"), "nothing to ask"),
        (metric("{judge: {criteria: {c: {ask: a, weight: -1}}}}"), "nothing here can earn"),
        (metric("{judge: {criteria_from: {ask: x}, criteria: {criterion_1: {ask: a}}}}"), "rename it"),
        (metric("{rule: {ignore_case: true}}"), "checks nothing"),
        (metric("{rule: {words: {}}}"), "allows any count"),
        (metric("{rule: {words: {min: 3, max: 2}}}"), "swap them"),
        (metric("{rule: {contains: 42}}"), "put quotes"),
        (metric("{rule: {regex: '(a'}}"), "not a regular expression"),
        (metric(r'{rule: {regex: "\bcat\b"}}'), "single quotes"),
        (metric(r'{rule: {regex: "\d+"}}'), "single quotes"),
        (criterion("{ask: Is it short, or long?}"), "put quotes round that text"),
        (criterion("{question: Good?}"), 'did you mean "ask"'),
        (criterion("{ask: a, levels: 5}"), "`max: N`"),
        (criterion("{ask: a, levels: [only]}"), "at least 2"),
        (criterion("{ask: a, levels: ['1', '2', '3']}"), "reverse the order"),
        (criterion("{ask: a, levels: [Poor, fair, good]}"), "earns the most"),
        (criterion("{ask: a, levels: {kötü: x, iyi: y}}"), "earns the most"),
        (criterion("{ask: a, levels: [none, mild, severe], weight: -2}"), "costs the most"),
        (criterion("{ask: a, levels: [good, bad], lower_is_better: true}"), "costs the most"),
        (criterion("{ask: a, levels: [5, 4, 3, 2, 1]}"), "put quotes round each"),
        (criterion("{description: Good?}"), 'did you mean "ask"'),
        (criterion("{ask: a, points: 3}"), 'did you mean "weight"'),
        (criterion("{ask: a, penalty: true}"), "a negative `weight`"),
        (criterion("{ask: a, weight: 1,5}"), "with a point"),
        (metric("{judge: {model: gpt, criteria: {c: {ask: a}}}}"), "JUDGE_MODEL"),
        (example("{output: x}, target: B"), "belongs under `sample`"),
        (criterion("{ask: a, levels: [Good, good]}"), "repeats a name"),
        (criterion("{ask: a, levels: [x, y], max: 3}"), "not both"),
        (criterion("{ask: a, weight: -1, lower_is_better: true}"), "remove `lower_is_better`"),
        (example("{input: x}"), '"output" is missing'),
        (example("{output: 4}"), "messages; put quotes"),
        (example("{output: x, images: ['https://example.com/a.png']}"), "no file or URL"),
        (example("{output: x, input: [{content: [{type: image, image: a.png}]}]}"), "no file or URL"),
        (example("{output: x}", "{m: [1, 0]}"), "the lower first"),
        (example("{output: x}", "{m: 80}"), "whatever the `scale`"),
        (example("{output: x}", "{m: yes}"), "yes is 1"),
        (example("{output: x}", "{m.clear: 1}"), "no metric or criterion"),
        (MCQ + "description: The #1 rubric\n", "starts a comment"),
        (MCQ + "description: !!python/object/apply:print [x]\n", "tags are not allowed"),
        (MCQ + "description: 'open\nscale: 1\n", "close the quote"),
        (MCQ + "description: a\x00b\n", "control character"),
        (MCQ + "scale:\u00a05\ndescription: x\n", "no-break"),
        (MCQ + "```\n", "fence"),
        (MCQ + "---\nname: b\n", "one rubric"),
        (MCQ + "description: " + "[" * 50 + "]" * 50, "nested more than"),
        ("name: a\nmetrics:\n\tm: {}\n", "not tabs"),
        ("name: a\nfuture: key\nformat_version: 4\n", "upgrade judge-service"),
    ],
)
def test_one_mistake_gives_one_line_with_its_cure(text, cure):
    [(line, message)] = mistakes(text)
    assert (line, cure in message) == (3, True), message


@pytest.mark.parametrize(
    "body",
    [
        "levels: [none, few, many]",
        "levels: [low, medium, high]",
        "levels: [severe, mild, none], weight: -2",
        "levels: [poor, good], weight: -1",
        "levels: [poor, good], weight: 0",
    ],
)
def test_an_order_of_levels_that_can_be_meant_is_taken(body):
    assert parse_rubric(criterion(f"{{ask: a, {body}}}")).metrics["m"].judge.criteria["c"].levels


def test_a_bad_expectation_hides_no_mistake_beside_it():
    found = mistakes(example("{output: x}", "{m: 80, scroe: 1}"))
    assert [message.partition(";")[0] for _, message in found] == [
        "80 is too high",
        "no metric or criterion is named so",
    ]


@pytest.mark.parametrize("text", ["", "# nothing\n", "- a\n", "just words"])
def test_what_is_no_rubric_says_how_to_start(text):
    assert "rubric new" in mistakes(text)[0][1]


def test_an_alias_bomb_is_never_expanded():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 40)]
    found = mistakes("\n".join(["k0: &k0 x", *levels]))
    assert (2, "aliases such as *k0 are not allowed; write the value out") in found
    assert len(found) <= 200


def test_yes_and_no_stay_text_in_any_version_of_yaml():
    rubric = parse_rubric("%YAML 1.1\n---\n" + criterion("{ask: 2024-01-02, levels: [yes, 1:30, no]}"))
    assert rubric.metrics["m"].judge.criteria["c"].levels == ["yes", "1:30", "no"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_rubric(tmp_path, encoding):
    (tmp_path / "a.yaml").write_bytes(TONE.replace("\n", "\r\n").encode(encoding))
    assert read_rubric(tmp_path / "a.yaml") == parse_rubric(TONE)


def test_json_with_tabs_and_escaped_emoji_is_read():
    data = {**TONE_DATA, "description": "Güzel 😀"}
    assert parse_rubric(json.dumps(data, indent="\t")) == validate_rubric(data)


def test_a_dumped_rubric_loads_as_itself():
    rubric = parse_rubric(TONE)
    assert validate_rubric(json.loads(rubric.model_dump_json())).hash == rubric.hash


def test_the_model_itself_refuses_a_conflict():
    with pytest.raises(ValidationError, match="needs a `format`"):
        Rubric.model_validate({"name": "a", "metrics": {"m": {"choice": {"strict": True}}}})


def places(value, place=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [each for key, item in items for each in [(*place, key), *places(item, (*place, key))]]


WORDS = st.sampled_from(
    ["", "[key]", "[list]", "jugde", "judge", "max", "levels", "anchors", "ask", "\ud800", "7"]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 10**400) | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@given(
    st.lists(st.tuples(st.sampled_from(places(TONE_DATA)), st.none() | WORDS, JUNK), min_size=1, max_size=4)
)
def test_any_damage_is_explained_without_type_names(damages):
    data = copy.deepcopy(TONE_DATA)
    for (*path, last), key, junk in damages:
        if (*path, last) in places(data):
            holder = data
            for step in path:
                holder = holder[step]
            if key is None or isinstance(holder, list):
                holder[last] = junk
            else:
                holder[key] = holder.pop(last)
    for load in (lambda: validate_rubric(data), lambda: parse_rubric(json.dumps(data))):
        try:
            assert load().hash
        except RubricError as error:
            text = str(error).encode().decode()
            assert not any(leak in text for leak in ("constrained-", "function-", "it must be a valid"))
