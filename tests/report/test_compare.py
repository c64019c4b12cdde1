from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from judge_service.report import summarize
from judge_service.report.run_comparison import compare_runs
from judge_service.settings import Asking
from tests.report.made import (
    BOTH,
    CHOICE,
    ERROR,
    JUDGED,
    SKIPPED,
    judged,
    read,
    result,
    results,
    save,
    setup,
    with_missing,
)


@pytest.fixture
def compare(command, tmp_path):
    def run(*runs, flags=("--json",)):
        return command(
            "compare", *(save(tmp_path / f"{n}.jsonl", each) for n, each in enumerate(runs)), *flags
        )

    return run


def test_runs_are_paired_by_id_in_any_order_or_type(compare):
    later = [result(str(place), value) for place, value in enumerate([1] * 9 + [0, ERROR, 1])]
    done = compare(results([0] * 8 + [1, 1, 0]), later[::-1])
    (found,) = done.json["comparisons"]
    assert (found["n"], found["unpaired"], found["difference"]) == (10, 2, approx(0.7))
    assert found["p_value"] == approx(2 * (1 + 9) / 2**9)  # 8 gains and 1 loss
    assert 0 < found["ci95"][0] < 0.7 < found["ci95"][1] < 1
    assert "2 questions not scored in both" in done.err


def test_equal_runs_do_not_differ_but_leave_doubt(compare):
    done = compare(results([0, 1, 0.3]), results([0, 1, 0.3]))
    (found,) = done.json["comparisons"]
    assert (found["difference"], found["p_value"], done.err) == (0, 1, "")
    assert found["ci95"][0] < 0 < found["ci95"][1]


def test_a_small_steady_drop_shows_in_the_interval_as_in_the_test(compare):
    before = [0.5 + place / 50 for place in range(20)]
    (found,) = compare(results(before), results(value - 0.05 for value in before)).json["comparisons"]
    assert found["p_value"] == approx(2 / 2**20)
    assert found["ci95"][0] < -0.05 < found["ci95"][1] < 0


def test_more_attempts_at_the_same_questions_prove_no_more(compare):
    once, often = (compare(results([0, 0, 0]) * n, results([1, 1, 1]) * n).json for n in (1, 8))
    for field in ("difference", "ci95", "p_value", "n"):
        assert once["comparisons"][0][field] == often["comparisons"][0][field]


@pytest.mark.parametrize(("later", "code"), [([0] * 6, 1), ([0] * 5 + [1], 0), ([1] * 6, 0)])
def test_only_a_significant_drop_fails(compare, later, code):
    assert compare(results([1] * 6), results(later), flags=["--fail-on-regression"]).code == code


def test_a_gain_never_fails_nor_a_drop_without_the_flag(compare):
    done = compare(results([0] * 9), results([1] * 9), flags=["--fail-on-regression"])
    assert done.code == 0
    assert "significantly better" in done.out
    assert compare(results([1] * 9), results([0] * 9)).code == 0


def test_several_runs_are_corrected_for(compare):
    done = compare(
        results([1] * 6), results([0] * 6), results([1] * 6), flags=["--json", "--fail-on-regression"]
    )
    first = done.json["comparisons"][0]
    assert (first["p_uncorrected"], first["p_value"], done.code) == (approx(1 / 32), approx(1 / 16), 0)


def test_each_group_is_compared_largest_drop_first(compare):
    def run(*values):
        return [result(n, value, sample={"category": "xy"[n // 6]}) for n, value in enumerate(values)]

    groups = compare(run(*[1] * 12), run(*[1] * 6, *[0] * 6)).json["comparisons"][0]["groups"]["category"]
    assert [(label, each["difference"], each["p_value"]) for label, each in groups.items()] == [
        ("y", -1, approx(1 / 16)),
        ("x", 0, 1),
    ]


def test_the_difference_is_that_of_the_reports_where_coverage_differs(compare):
    before = [result(n, n % 2, 0.2 if n < 4 else SKIPPED, setup=BOTH) for n in range(10)]
    after = [result(n, 1, 0.1 * n if n > 2 else SKIPPED, setup=BOTH) for n in range(10)]
    done = compare(before, after)
    (found,) = done.json["comparisons"]
    assert found["difference"] == approx(summarize(after).score.mean - summarize(before).score.mean)
    assert found["metrics"]["quality"]["n"] == 1
    assert "quality covers different questions" in done.err


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"setup": setup(rubric_hash="new", accuracy=("choice", 1))}, "different rubrics"),
        (
            {"setup": setup(judges=["openai/x"], accuracy=("choice", 1))},
            "different judges: none, against openai/x",
        ),
        ({"setup": setup(other=("judge", 1))}, "different metrics"),
        ({"sample": {"target": "B"}}, "2 ids with different targets"),
    ],
)
def test_what_else_could_move_the_score_is_warned_of(compare, options, warning):
    done = compare(results([1, 0], sample={"target": "A"}), results([1, 1], **options))
    assert warning in done.err
    assert done.json["comparisons"][0]["difference"] == 0.5


def asked(**fields):
    return results([1, 0], setup=JUDGED.model_copy(update={"asking": Asking(**fields)}))


def test_each_difference_in_how_the_judge_was_asked_is_warned_of(compare):
    warnings = compare(asked(), asked(temperature=0.7, repeats=3, max_tokens=900)).json["warnings"]
    assert sorted(warning.partition("have different ")[2] for warning in warnings) == [
        "max_tokens: the default, against 900",
        "repeats: 1, against 3",
        "temperature: 0, against 0.7",
    ]


def test_results_that_do_not_say_how_the_judge_was_asked_raise_no_warning(compare):
    older = results([1, 0], setup=JUDGED)
    assert compare(older, asked(repeats=3)).err == compare(asked(repeats=3), older).err == ""


def test_runs_with_nothing_to_pair_are_refused(compare):
    for runs, message in [
        ([[result("a", 1)], [result("b", 1)]], "no id is scored"),
        ([[result(0, 1)]], "two files"),
    ]:
        done = compare(*runs)
        assert done.code == 2
        assert message in done.err


@pytest.mark.parametrize(("lost", "verdict"), [(5, "no significant difference"), (6, "significantly worse")])
def test_a_few_lost_answers_get_an_interval_that_agrees_with_the_verdict(compare, lost, verdict):
    runs = results([1] * 50), results([0] * lost + [1] * (50 - lost))
    assert verdict in compare(*runs, flags=[]).out
    assert (compare(*runs).json["comparisons"][0]["ci95"][1] < 0) == (lost == 6)


VALUES = st.sampled_from([0, 1]) | st.sampled_from([0.25, 0.5, SKIPPED]) | st.floats(0, 1)
# Each kind of question is repeated, so that many of the differences are near the edge of significance.
KINDS = st.lists(
    st.tuples(
        st.integers(1, 9), st.lists(st.tuples(st.sampled_from([0, 1]), VALUES), min_size=3, max_size=3)
    ),
    min_size=1,
    max_size=5,
)


@given(KINDS, st.integers(2, 3))
def test_no_verdict_contradicts_its_interval(kinds, runs):
    rows = [values for times, values in kinds for _ in range(times)]
    made = [
        (
            str(run),
            [result(n, *row[run], setup=BOTH, sample={"category": n % 3 > 0}) for n, row in enumerate(rows)],
        )
        for run in range(runs)
    ]
    for found in compare_runs(made).comparisons:
        for each in [found, *found.metrics.values(), *found.groups["category"].values()]:
            low, high = each.ci95
            assert -1 <= low <= each.difference + 1e-9 and each.difference - 1e-9 <= high <= 1
            assert each.significant == (low > 0 or high < 0)


@pytest.mark.parametrize(
    ("later", "drop"),
    [
        (results([1, 1, 1, 0, ERROR]), 0.25),  # The last question was an error in the baseline too.
        (results([1, 1, ERROR, ERROR, 1]), 0.5),
        (results([ERROR] * 5), 1),
        (results([1, 1]), 0),
        (results([1, 1], setup=with_missing(CHOICE, 3)), 0.5),
        ([*results([1, 1, 1, 1]), result(0, ERROR, attempt=1)], 0.125),
    ],
)
def test_max_drop_counts_new_errors_and_missing_outputs_as_zero(compare, tmp_path, later, drop):
    baseline, path = results([1, 1, 1, 1, ERROR]), tmp_path / "ci.xml"
    if drop < 1:
        assert compare(baseline, later, flags=["--max-drop", drop]).code == 0
    if drop:
        done = compare(baseline, later, flags=["--max-drop", drop - 0.01, "--junit", path])
        assert (done.code, f"drops {drop:g}," in done.err) == (1, True)
        assert ElementTree.parse(path).getroot().get("failures") == "1"


def test_a_run_never_drops_against_itself(compare):
    run = [result(n // 2, n % 2, [0.3, ERROR, SKIPPED][n % 3], setup=BOTH, attempt=n % 2) for n in range(12)]
    assert compare(run, run, flags=["--max-drop", 0]).code == 0
    assert "write 0.05" in compare(run, run, flags=["--max-drop", 5]).err


def test_changed_lists_the_samples_and_criteria_that_moved_under_an_equal_mean(compare):
    def run(*marks):
        metrics = [judged((a + b) / 2, tone={"value": a}, facts={"value": b}) for a, b in marks]
        return results(metrics, setup=JUDGED)

    runs = run((0, 1), (1, 1), (1, 0), (1, 1)), run((1, 1), (1, 0), (0, 1), (1, 1))
    (found,) = compare(*runs, flags=["--json", "--changed"]).json["comparisons"]
    assert (found["difference"], found["higher"], found["lower"], found["unchanged"]) == (0, 1, 1, 2)
    assert [(each["id"], [part["name"] for part in each["parts"]]) for each in found["changed"]] == [
        (1, ["quality", "quality.facts"]),
        (2, ["quality.tone", "quality.facts"]),
        (0, ["quality", "quality.tone"]),
    ]
    assert "changed" not in compare(*runs).json["comparisons"][0]
    assert "2 of 4 scores changed: 1 up, 1 down" in compare(*runs, flags=[]).out
    assert "quality.facts: 1.000 to 0.000; because" in compare(*runs, flags=["--changed"]).out


def test_changed_shows_new_answers_and_new_errors(compare):
    done = compare(results([1, 1, 1]), results([read(0, "C"), ERROR, 1]), flags=["--changed"])
    assert 'accuracy: 1.000 to 0.000; "A", then "C"' in done.out
    assert "id 1: 1.000 to no score" in done.out


def test_groups_are_paired_however_each_run_spells_them(compare):
    runs = (results([1, 0], sample={"category": label}) for label in ("Algebra", "ALGEBRA"))
    assert list(compare(*runs).json["comparisons"][0]["groups"]["category"]) == ["Algebra"]


def test_a_run_that_lacks_most_of_the_questions_does_not_pass(command, tmp_path):
    runs = save(tmp_path / "old.jsonl", results([1] * 60)), save(tmp_path / "new.jsonl", results([1] * 5))
    done = command("compare", *runs, "--fail-on-regression")
    assert (done.code, "no score on 55" in done.err) == (1, True)
