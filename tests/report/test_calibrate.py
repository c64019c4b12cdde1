import pytest
from pytest import approx

from tests.report.made import ERROR, JUDGED, judged, result, results, save


@pytest.fixture
def calibrate(command, tmp_path):
    def run(scored, labels, *flags, name="labels.csv"):
        (tmp_path / name).write_text(labels, encoding="utf-8")
        return command(
            "calibrate", save(tmp_path / "results.jsonl", scored), "--labels", tmp_path / name, *flags
        )

    return run


def table(labels):
    return "id,label\n" + "".join(f"{place},{label}\n" for place, label in enumerate(labels))


def test_yes_or_no_labels_meet_scores_at_the_pass_mark(calibrate):
    labels = ["true", "TRUE", "yes", "1", "1.0", "1", "false", "No", "0", "0"]
    found = calibrate(results([0.9, 0.5, 1, 1, 1, 0.4, 0.6, 0.7, 0, 0.1]), table(labels), "--json").json
    assert (found["n"], found["agreement"], found["threshold"], found["corrected"]) == (10, 0.7, 0.5, None)
    assert found["kappa"] == approx((0.7 - 0.54) / (1 - 0.54))
    assert [cell["count"] for cell in found["confusion"]] == [5, 1, 2, 2]
    assert [pair["id"] for pair in found["worst"]] == [7, 5, 6]


def test_labels_on_a_scale_get_a_weighted_kappa(calibrate):
    done = calibrate(results([0, 0.5, 1, 1]), table([0, 0.5, 0.5, 1]), "--json")
    assert (done.json["threshold"], done.json["agreement"]) == (None, 0.75)
    assert done.json["kappa"] == approx(1 - (0.25 / 4) / (0.375 + 0.5625 - 2 * 0.5 * 0.625))


def test_a_level_that_no_label_has_is_still_a_disagreement(calibrate):
    assert calibrate(results([0, 1, 2 / 3]), table([0.33, 1, 0.67]), "--json").json["agreement"] == approx(
        2 / 3
    )


def test_the_mean_is_corrected_by_the_bias_on_the_labelled_part(calibrate):
    run, labels = results([1, 1, 1, 0] * 500), table([1, 1, 0, 0] * 100)
    found = calibrate(run, labels, "--json").json
    assert (found["scores"]["mean"], found["bias"], found["corrected"]["mean"]) == (0.75, 0.25, 0.5)
    # The scores' variance over 2,000, the errors' over 400, less twice their covariance over 2,000.
    margin = 1.96 * (0.1875 / 2000 + 0.1875 / 400 - 2 * 0.0625 / 2000) ** 0.5
    assert found["corrected"]["ci95"] == approx((0.5 - margin, 0.5 + margin), abs=0.003)
    assert "random draw" in calibrate(run, labels).out


def test_a_question_with_many_attempts_does_not_outweigh_the_rest(calibrate):
    singles = results([1] * 8)
    many = [result(key, 1, attempt=attempt) for key in "abcdefgh" for attempt in range(4)]
    # A quarter of the samples: two of the singles, which are right, and eight of the others, which are wrong.
    labels = "id,attempt,label\n0,0,1\n1,0,1\n" + "".join(f"{key},0,0\n" for key in "abcdefgh")
    assert calibrate(singles + many, labels, "--json").json["corrected"]["mean"] == approx(0.5)


def test_a_criterion_is_calibrated_with_its_own_reason(calibrate):
    metric = judged(0.5, tone={"value": 0, "reason": "curt \x1b[2J"}, facts={"value": 1})
    run, labels = [result(0, metric, setup=JUDGED)], '{"id": 0, "label": true}\n'
    assert (
        r"reason: curt \x1b[2J" in calibrate(run, labels, "--metric", "quality.tone", name="labels.jsonl").out
    )
    assert 'did you mean "quality.tone"' in calibrate(run, table([1]), "--metric", "quality.ton").err


def test_labels_that_join_no_score_are_counted(calibrate):
    done = calibrate(results([1, 0, ERROR, 1]), table([1, 0, 1, "", 1]), "--json")
    assert done.json["n"] == 2
    assert '1 label with no result of that id and attempt, first "4"' in done.err
    assert "1 label left out" in done.err


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("id,label\na,1\n", "add an attempt column"),
        ("id,label\nb,1\nb,0\n", "already has a label"),
        ("id,attempt,label\nb,,1\nb,0,1\n", "already has a label"),
        ("id,attempt,label\nb,first,1\n", "not a whole number"),
        ("id,label\nb,4\n", "not from 0 to 1"),
        ("id,label\nb,nan\n", "not from 0 to 1"),
        ("name,label\nb,1\n", 'no "id"'),
        ("id,grade\nb,1\n", "holds no label"),
        ("id,label\nc,1\n", "no label joins"),
    ],
)
def test_an_ambiguous_or_bad_label_is_refused(calibrate, labels, message):
    done = calibrate([result("a", 1), result("a", 0, attempt=1), result("b", 1)], labels)
    assert done.code == 2
    assert message in done.err


def test_labels_as_spreadsheets_and_data_frames_save_them(calibrate):
    labels = "id;attempt;label\n0.0;0.0;DOĞRU\n1.0;0.0;YANLIŞ\n2.0;0.0;incorrect\n"
    found = calibrate(results([1, 0, 1]), labels, "--json").json
    assert (found["n"], found["agreement"]) == (3, approx(2 / 3))


def test_a_file_with_no_label_column_is_told_its_columns(calibrate):
    done = calibrate(results([1]), "id,verdict\n0,true\n")
    assert (done.code, "no label among id, verdict" in done.err) == (2, True)
