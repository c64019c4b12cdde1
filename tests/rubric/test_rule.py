import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service import Scorer
from judge_service.reading.counts import count
from judge_service.rubric import RubricError


def scorer(**rule):
    return Scorer({"name": "a", "metrics": {"m": {"rule": rule}}})


def grade(output, **rule):
    return scorer(**rule).score({"output": output}).metrics["m"]


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("", (0, 0, 0)),
        ("One two. Three!\n\nFour?", (4, 3, 2)),
        ("It's a well-known fact—really.", (5, 1, 1)),
        ("Dr. Ada paid $3.50, e.g. for tea. Then she left.", (10, 2, 1)),
        ("J. K. Rowling is No. 1 in the U.S. today.", (10, 1, 1)),
        ('"Why?" she asked. Nobody knew.', (5, 2, 1)),
        ("hello there. how are you? fine.", (6, 3, 1)),
        ("A line that is\nwrapped by hand.", (7, 1, 1)),
        ("# Steps\n1. mix it\n2. bake it\n\n---\n\n- eat", (6, 4, 2)),
        ("First.\r\n\r\nSecond.", (2, 2, 2)),
        ("Ali 3. sınıfta okuyor. Çok çalışkan.", (6, 2, 1)),
        ("Это т. е. пример. Да.", (5, 2, 1)),
        ("我爱猫。它叫Tom，Tom很好！", (9, 2, 1)),
        ("यह घर है। वह बड़ा है।", (6, 2, 1)),
    ],
)
def test_words_sentences_and_paragraphs_are_counted(text, counts):
    assert count(text) == counts


@pytest.mark.parametrize(
    ("output", "rule", "value"),
    [
        ("a b", {"words": {"min": 2, "max": 3}}, 1),
        ("a b c", {"words": {"min": 2, "max": 3}}, 1),
        ("a", {"words": {"min": 2, "max": 3}}, 0),
        ("a b c d", {"words": {"min": 2, "max": 3}}, 0),
        ("One. Two.", {"sentences": {"max": 1}}, 0),
        ("One.\n\nTwo.", {"paragraphs": {"min": 2}}, 1),
        ("cat and dog", {"contains": ["cat", "dog"]}, 1),
        ("cat", {"contains": ["cat", "dog"]}, 0),
        ("Cat", {"contains": "cat"}, 0),
        ("İSTANBUL ILIK", {"contains": ["istanbul", "ılık"], "ignore_case": True}, 1),
        ("cafe\u0301", {"contains": "caf\u00e9"}, 1),
        ("a.c", {"excludes": "abc"}, 1),
        ("ORDER-123", {"regex": r"^order-\d{3}$", "ignore_case": True}, 1),
        ("Çay", {"regex": r"^\p{Lu}"}, 1),
        ("ORDER-12", {"regex": r"\d{3}"}, 0),
        (' {"a": [1]}\n', {"valid_json": True}, 1),
        ("1" * 5000, {"valid_json": True}, 1),
        ('{"a": NaN}', {"valid_json": True}, 0),
        ("```json\n{}\n```", {"valid_json": True}, 0),
        ("<think>a long ramble</think>{}", {"valid_json": True, "excludes": "ramble"}, 1),
        (" \n", {"words": {"max": 5}, "excludes": "bad"}, 0),
    ],
    ids=lambda each: str(each)[:30],
)
def test_the_metric_is_one_only_if_every_check_holds(output, rule, value):
    assert grade(output, **rule).value == value


def test_the_reason_names_every_check_that_failed():
    metric = grade("a b c", words={"max": 2}, contains=["a", "z"])
    assert metric.reason == '3 words, and the most allowed is 2; "z" does not occur'
    assert metric.evidence.rule == "words"


@given(st.text("İıßſΣς aé\n"))
def test_a_span_points_into_the_whole_output(before):
    output = f"<think>Secret?</think> x{before}SECRET"
    evidence = grade(output, excludes="secret", ignore_case=True).evidence
    assert (evidence.rule, evidence.span) == ("excludes", (len(output) - 6, len(output)))


def test_a_pattern_that_runs_out_of_time_is_an_error_and_no_zero(monkeypatch):
    monkeypatch.setattr("judge_service.patterns.PATTERN_SECONDS", 0.02)
    metric = grade("a" * 80 + "!", regex="(a|aa)+$")
    assert (metric.status, metric.kind, metric.value) == ("error", "worker_failed", None)


@pytest.mark.parametrize(
    "pattern",
    [
        "a{100000}",
        "(a{300}){300}",
        "(a{300}[)]){300}",
        r"(a{300}\)[]()]){300}",
        "(a{300})(?i){300}",
        "(" * 16 + "a" + ")+" * 16,
        "(?x)a{1 0}",
        "(a(?#)))",
        "(a[[:alpha:])(])",
        "a(?R)?",
        "(" * 900 + ")" * 900,
    ],
    ids=lambda each: each[:20],
)
def test_a_pattern_that_could_be_costly_to_compile_is_refused(pattern):
    with pytest.raises(RubricError, match=r"too big|not supported|too deep"):
        scorer(regex=pattern)


@pytest.mark.parametrize(
    ("pattern", "output"),
    [
        (r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", "123e4567-e89b-12d3-a456-426614174000"),
        (r"(?im)^(?P<w>\w+) (?P=w)(?!\w)", "x\nthe The"),
        (r"(?s)\A.{1,100000}\Z", "a\nb"),
        (r"[\[(]\d+[\])]", "[12]"),
    ],
)
def test_ordinary_patterns_are_taken(pattern, output):
    assert grade(output, regex=pattern).value == 1


def test_another_field_can_be_checked_and_must_be_there():
    checker = scorer(grade="metadata.title", words={"max": 2})
    assert checker.score({"output": "a b c d", "title": "a b"}).score == 1
    assert checker.score({"output": "a"}).kind == "bad_sample"


@pytest.mark.parametrize(
    ("opens", "closes"), [("<seed:think>", "</seed:think>"), ("[THINK]", "[/THINK]"), ("◁think▷", "◁/think▷")]
)
def test_no_models_thinking_is_graded(opens, closes):
    assert grade(f"{opens}Paris?{closes}Rome", contains="Paris").value == 0
    assert grade(f"{opens}Paris?", contains="Paris").value == 0
    assert grade(f"{opens}Rome?{closes}Paris", contains="Paris").value == 1
