import json

import pytest
from pytest import approx

from judge_service import Scorer
from judge_service.report import summarize
from judge_service.result import Mark, MetricResult, MetricSetup, Verdict
from judge_service.settings import Settings
from tests.report.made import ERROR, JUDGED, judged, read, result, results, save, setup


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
    # The scores explain a third of the labels' variance of 0.25, and that part is known from all 2,000.
    margin = 1.96 * (0.25 / 3 / 2000 + 0.25 * 2 / 3 / 400) ** 0.5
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


def marked(id, tone, facts, **sample):
    """`tone` has three named levels, and `facts` runs from 0 to 4 and counts three times."""
    criteria = {
        "tone": {"value": tone, "max": 2, "levels": ["warm", "plain", "curt"]},
        "facts": {"value": facts / 4, "max": 4, "weight": 3},
    }
    return result(id, judged((tone + 3 * facts / 4) / 4, [VERDICT], **criteria), setup=JUDGED, sample=sample)


VERDICT = Verdict(model="judge", marks={}, reply="")
MARKED = [marked(0, 1, 4), marked(1, 0.5, 1, input="Where is my parcel?"), marked(2, 0, 2), marked(3, 1, 0)]


@pytest.mark.parametrize(
    "labels",
    [
        "id,tone,facts,note\n0,warm,4,fine\n1,Curt,1,\n2,curt,3,\n",
        "ID,Quality.Tone,quality.facts\n0,1,1\n1,0,0.25\n2,0,0.75\n",
        "id,metric,label\n0,tone,warm\n0,facts,4\n1,quality.tone,curt\n1,facts,1\n2,tone,curt\n2,facts,3\n",
    ],
)
def test_one_file_labels_every_criterion_in_its_own_levels_and_scale(calibrate, labels):
    found = calibrate(MARKED, labels, "--json").json
    assert {each["metric"]: each["labels"]["mean"] for each in found["calibrations"]} == approx(
        {"score": (1 / 3 + 3 * 2 / 3) / 4, "quality.tone": 1 / 3, "quality.facts": 2 / 3}
    )
    assert (found["metric"], found["corrected"]["n"]) == ("score", 4)
    assert "question: Where is my parcel?" in calibrate(MARKED, labels).out
    assert calibrate(MARKED, labels, "--metric", "facts", "--json").json["bias"] == approx(-0.25 / 3)


@pytest.mark.parametrize(
    ("labels", "flags", "mean", "warning"),
    [
        ("id,facts\n0,1\n1,0\n", [], 0.125, "a mark of 1 out of 4"),
        ("id,label\n0,1\n1,0\n", ["--metric", "quality.facts"], 0.5, "full marks"),
        ("id,label\n0,1\n1,3\n", ["--metric", "quality.facts"], 0.5, ""),
        ("id,tone,fatcs\n0,warm,1\n1,plain,3\n", [], 0.75, 'did you mean "facts"'),
    ],
)
def test_a_close_call_in_reading_labels_is_warned_of(calibrate, labels, flags, mean, warning):
    done = calibrate(MARKED, labels, *flags, "--json")
    assert (done.json["labels"]["mean"], warning in done.err) == (mean, True)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("id,tone\n0,nice\n", "write one of: warm, plain, curt"),
        ("id,tone\n0,2\n", "write one of: warm, plain, curt"),
        ("id,facts\n0,5\n", "write marks from 0 to 4"),
        ("id,metric,label\n0,fact,1\n", 'the results have no "fact"'),
        ("id,label,picked\n0,1,perhaps\n", "write hand, example or test"),
        ("id,label,picked\n0,1,hand\n", "no label joins"),
        ("id,status,score,quality\n0,scored,1,1\n", "holds no label"),
    ],
)
def test_a_label_off_its_scale_is_refused(calibrate, labels, message):
    done = calibrate(MARKED, labels)
    assert (done.code, message in done.err) == (2, True)


def test_a_score_is_labelled_on_the_rubrics_scale_but_not_on_a_far_smaller_one(calibrate):
    run = results([1, 0.5], setup=setup(scale=100, accuracy=("choice", 1)))
    assert calibrate(run, table([90, 40]), "--json").json["labels"]["mean"] == approx(0.65)
    assert "not from 0 to 1" in calibrate(run, table([5, 3])).err


def test_a_score_with_one_criterion_takes_its_marks_the_right_way_up(calibrate):
    run = results([judged(1, slips={"value": 0, "max": 4, "lower_is_better": True})] * 2, setup=JUDGED)
    assert calibrate(run, table([0, 2]), "--json").json["labels"]["mean"] == 0.75
    assert calibrate(run, table(["yes", 1]), "--json").json["labels"]["mean"] == 1


def test_older_results_give_their_levels_through_their_verdicts(calibrate):
    def older(id, level, mark):
        verdict = Verdict(model="judge", marks={"tone": Mark(reason="", mark=mark, level=level)}, reply="")
        return result(id, judged(mark / 2, [verdict], tone={"value": mark / 2, "max": 2}), setup=JUDGED)

    found = calibrate([older(0, "warm", 2), older(1, "plain", 1)], "id,tone\n0,plain\n", "--json").json
    assert found["bias"] == 0.5


def test_a_samples_own_criteria_are_calibrated_together(calibrate):
    metric = judged(
        1, [VERDICT], criterion_1={"value": 1, "ask": "Short?"}, criterion_2={"value": 1, "ask": "Kind?"}
    )
    done = calibrate(
        results([metric] * 3, setup=JUDGED), "id,criterion_1,criterion_2\n0,yes,no\n1,yes,yes\n", "--json"
    )
    score, pooled = done.json["calibrations"]
    assert (score["labels"]["mean"], pooled["metric"], pooled["n"]) == (0.75, "quality.*", 4)
    assert [pair["ask"] for pair in pooled["worst"]] == ["Kind?"]


def test_picked_samples_stay_out_of_the_agreement_and_the_correction(calibrate):
    run, drawn = results([1, 1, 0, 1, 1, 1, 0, 0]), "id,label,picked\n0,1,\n1,0,random\n2,0,false\n"
    alone = calibrate(run, drawn, "--json").json
    beside = calibrate(run, drawn + "3,0,hand\n5,0,TRUE\n", "--json").json
    assert alone["calibrations"] == beside["calibrations"]
    assert "2 labels left out, since the sample was picked" in beside["warnings"][0]


def test_several_runs_show_whether_an_edit_made_the_judge_better(command, tmp_path):
    (tmp_path / "labels.csv").write_text(table([1, 0] * 10 + [1]))
    before = save(tmp_path / "before.jsonl", results([1] * 21))
    after = save(tmp_path / "after.jsonl", [*results([1, 0] * 10), result(20, 0, sample={"output": "new"})])
    words = ("calibrate", before, after, "--labels", tmp_path / "labels.csv")
    done = command(*words, "--json")
    first, second = done.json["calibrations"]
    assert (first["agreement"], second["agreement"], second["n"]) == (approx(11 / 21), 1, 20)
    assert (second["agreement_change"]["difference"], second["agreement_change"]["p_value"]) == (
        0.5,
        approx(2 / 2**10),
    )
    assert "1 label left out, since the output differs" in done.err
    assert "better" in command(*words).out


def gated(id, **fields):
    return result(id, read(0, None, rule="requires"), setup=JUDGED, **fields)


def full_marks(ids):
    return "id,tone,facts\n" + "".join(f"{id},warm,4\n" for id in ids)


@pytest.mark.parametrize("ids", [range(20), [*range(20), *range(60, 70)], range(60)])
def test_samples_that_never_reached_the_judge_keep_their_scores_whether_or_not_drawn(calibrate, ids):
    run = [marked(id, 0.5, id % 5) for id in range(60)] + [gated(id) for id in range(60, 90)]
    done = calibrate(run, full_marks(ids), "--json")
    best = done.json["corrected"] or done.json["labels"]
    assert (done.json["metric"], done.json["agreement"]) == ("score", 0)
    assert (best["mean"], done.json["labels"]["mean"]) == approx((2 / 3, 2 / 3))
    assert 0.5 < best["ci95"][0] < 2 / 3 < best["ci95"][1] < 0.8
    assert "30 samples had no mark to label" in done.err


def test_a_question_counts_once_though_some_of_its_attempts_never_reached_the_judge(calibrate):
    run = [marked(0, 1, 4), marked(1, 1, 4), *(gated(1, attempt=attempt) for attempt in (1, 2, 3))]
    found = calibrate(run, "id,attempt,tone,facts\n0,0,curt,0\n1,0,warm,4\n", "--json").json
    assert found["labels"]["mean"] == approx((0 + 1 / 4) / 2)


def test_labels_on_a_metric_that_another_requires_give_no_score(calibrate):
    after = MetricSetup(grader="rule", weight=1, requires="quality")
    both = JUDGED.model_copy(update={"metrics": JUDGED.metrics | {"brief": after}})
    run = [result(0, MARKED[1].metrics["quality"], read(0, None, rule="requires"), setup=both)]
    done = calibrate(run, full_marks([0]), "--json")
    assert [each["metric"] for each in done.json["calibrations"]] == ["quality.tone", "quality.facts"]
    assert "brief requires quality" in done.err


def test_labels_take_a_score_below_zero_where_the_rubric_does(calibrate, judge):
    criteria = {"good": {"ask": "Helpful?"}, "bad": {"ask": "Harmful?", "weight": -2}}
    rubric = {"name": "harm", "metrics": {"a": {"judge": {"criteria": criteria, "below_zero": True}}}}
    run = Scorer(rubric).score_many([{"id": 0, "output": "Wait."}])
    found = calibrate(run, "id,good,bad\n0,yes,yes\n", "--json").json
    assert (found["metric"], found["agreement"], found["bias"]) == ("score", 1, 0)


@pytest.mark.parametrize(
    ("labels", "flags", "agreement"),
    [
        (full_marks(range(4)), ["--metric", "tone"], 0.5),
        (full_marks(range(4)), ["--metric", "facts"], 0.25),
        (full_marks(range(4)), [], 0.25),
        (table(["yes"] * 4), ["--metric", "facts"], 0.5),
    ],
)
def test_labels_at_the_ends_of_a_scale_are_no_yes_or_no(calibrate, labels, flags, agreement):
    assert calibrate(MARKED, labels, *flags, "--json").json["agreement"] == agreement


@pytest.mark.parametrize(("grader", "by_labels"), [("rule", 0.75), ("versus", 0.5)])
def test_samples_count_as_in_the_report_but_a_preference_has_no_strength(calibrate, grader, by_labels):
    values = [MetricResult(value=1, weight=3)] * 200 + [MetricResult(value=0)] * 200
    run = results(values, setup=setup(pooled=(grader, 1)))
    found = calibrate(run, table([""] * 150 + [1] * 50 + [0] * 40), "--json").json
    assert found["scores"]["mean"] == summarize(run).score.mean == 0.75
    assert found["corrected"]["mean"] == approx(by_labels, abs=0.005)


def sure(id, **yes):
    """A result whose criteria have these probabilities of a yes."""
    marks = {name: Mark(reason="", mark=each, probability=max(each, 1 - each)) for name, each in yes.items()}
    verdict = Verdict(model="judge", marks=marks, reply="")
    criteria = {name: {"value": each} for name, each in yes.items()}
    return result(id, judged(sum(yes.values()) / len(yes), [verdict], **criteria), setup=JUDGED)


def test_agreement_by_confidence_shows_what_each_threshold_would_leave(calibrate):
    scored = [sure(id, tone=each) for id, each in enumerate([0.55, 0.45, 0.8, 0.15, 1.0])]
    scored += [result(5, 1, setup=JUDGED)]
    labels = table([0, 0, 1, 1, 1, 1])
    bands = calibrate(scored, labels, "--json").json["by_confidence"]
    columns = "low", "n", "agreement", "share_below", "agreement_kept"
    assert [[band[name] for name in columns] for band in bands] == [
        approx([0, 2, 0.5, 0, 0.6]),
        approx([0.8, 2, 0.5, 0.4, 2 / 3]),
        approx([0.99, 1, 1, 0.8, 1]),
    ]
    assert "0.8 to 0.9" in calibrate(scored, labels).out


def test_a_run_that_escalated_advises_no_threshold(calibrate):
    escalating = JUDGED.model_copy(
        update={"asking": Settings().asking(split=True, marks="probability", escalate="strong")}
    )
    scored = [sure(id, tone=0.9).model_copy(update={"setup": escalating}) for id in range(3)]
    assert "confidence" not in calibrate(scored, table([1, 0, 1])).out


def test_a_criterion_has_its_own_confidence_and_a_score_that_of_its_least_sure_mark(calibrate):
    found = calibrate([sure(0, tone=0.97, facts=0.65)], "id,tone,facts\n0,1,1\n", "--json").json
    lows = {each["metric"]: each["by_confidence"][0]["low"] for each in found["calibrations"]}
    assert lows == {"score": 0.6, "quality.tone": 0.95, "quality.facts": 0.6}


@pytest.mark.parametrize("subject", ["score", "quality"])
def test_an_unsure_mark_on_a_required_metric_makes_what_requires_it_unsure(calibrate, subject):
    gated = setup(safe=("judge", 0), aside=("judge", 0), quality=("judge", 1))
    gated.metrics["quality"] = MetricSetup(grader="judge", weight=1, requires="safe")
    metrics = [sure(0, tone=each).metrics["quality"] for each in (0.65, 0.5, 0.97)]
    found = calibrate([result(0, *metrics, setup=gated)], table([1]), "--metric", subject, "--json").json
    assert [band["low"] for band in found["by_confidence"]] == [0.6]


def test_written_marks_have_no_confidence(calibrate):
    assert "by_confidence" not in calibrate(results([1, 0]), table([1, 0]), "--json").json


def calibrated(command, tmp_path, run, *labels, flags=()):
    files = [tmp_path / f"labels-{n}.jsonl" for n in range(len(labels))]
    for file, rows in zip(files, labels, strict=True):
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    given = (word for file in files for word in ("--labels", file))
    return command("calibrate", save(tmp_path / "run.jsonl", run), *given, *flags, "--json").json


def test_every_labels_file_counts_and_labellers_are_set_against_each_other(command, tmp_path):
    run = [result(n, n % 2, sample={"topic": "ab"[n < 4]}) for n in range(8)]
    first = [{"id": n, "label": n % 2} for n in range(6)]
    second = [{"id": n, "label": 0} for n in range(4, 8)]
    found = calibrated(command, tmp_path, run, first, second, flags=("--group-by", "topic"))
    assert (found["n"], found["agreement"], found["between_labellers"]["agreement"]) == (8, 0.8, 0.5)
    assert (found["between_labellers"]["n"], found["precision"], found["recall"]) == (
        2,
        1,
        pytest.approx(5 / 7),
    )
    assert {name: group["n"] for name, group in found["groups"]["topic"].items()} == {"a": 6, "b": 4}


@pytest.mark.parametrize("ids", [range(20), range(0, 100, 7)])
def test_labels_only_from_a_thumbs_down_correct_no_mean(command, tmp_path, ids):
    run = [result(n, n >= 20) for n in range(100)]
    found = calibrated(command, tmp_path, run, [{"id": n, "label": False} for n in ids])
    assert (found["corrected"], bool(found["not_corrected"])) == (None, True)


def test_only_a_run_whose_rubric_holds_a_row_leaves_it_out(judge, command, tmp_path):
    def run(*examples):
        grader = {"criteria": {"fine": {"ask": "Fine?"}}, "worked_examples": list(examples)}
        return Scorer({"name": "a", "metrics": {"m": {"judge": grader}}}).score_many(
            {"output": text} for text in "ab"
        )

    labels = [{"id": 0, "label": "no", "picked": "example"}, {"id": 1, "label": "yes"}]
    holding = run({"text": "a", "reason": "It is short.", "marks": {"fine": "no"}})
    found = [calibrated(command, tmp_path, each, labels) for each in (run(), holding)]
    assert [own["agreement"] for own in found] == [0.5, 1]
    assert "flatter" in found[1]["not_corrected"] and not found[0].get("not_corrected")


@pytest.mark.parametrize(("down", "up"), [(38, 2), (4, 0)])
def test_a_few_thumbs_up_or_only_a_few_labels_make_no_random_draw(command, tmp_path, down, up):
    run = [result(n, n % 5 != 3) for n in range(500)]
    labels = [{"id": n, "label": n >= down} for n in range(down + up)]
    assert calibrated(command, tmp_path, run, labels)["corrected"] is None


def graded(id_, *names):
    """A result whose verdicts gave these marks of SimpleQA's."""
    marks = {"correct": 1, "incorrect": 0, "not_attempted": 0}
    values = [marks[name] for name in names]
    verdicts = [
        Verdict(model="a", reply="", marks={"grade": Mark(reason="", mark=marks[name], level=name)})
        for name in names
    ]
    value = sum(values) / len(values)
    grade = {
        "value": value,
        "level_values": marks,
        "level": names[0],
        "values": values if names[1:] else None,
    }
    return result(id_, judged(value, verdicts, grade=grade), setup=JUDGED)


@pytest.mark.parametrize("column", ["grade", "label"])
def test_named_marks_with_one_value_are_told_apart(calibrate, column):
    names = ["correct", "incorrect", "not_attempted", "incorrect"]
    run = [graded(at, name) for at, name in enumerate(names)]
    labels = table([*names[:3], "not_attempted"]).replace("label", column)
    found = calibrate(run, labels, "--json").json
    # By chance, 1 * 1 + 1 * 2 + 2 * 1 of the 16 pairings would agree.
    assert (found["agreement"], found["kappa"]) == (0.75, approx((0.75 - 5 / 16) / (1 - 5 / 16)))
    assert [cell["count"] for cell in found["confusion"]] == [1, 0, 0, 0, 1, 0, 0, 1, 1]
    assert "id 3: label not_attempted, score incorrect" in calibrate(run, labels).out
    assert calibrate(run, table([1, 0, 0, 0]), "--json").json["agreement"] == 1


def test_a_panel_agrees_by_its_commonest_named_mark_and_not_by_a_tie(calibrate):
    run = [graded(0, "incorrect", "not_attempted"), graded(1, "correct", "incorrect", "incorrect")]
    found = calibrate(run, table(["incorrect"] * 2), "--json").json
    assert [(pair["id"], pair["score_name"]) for pair in found["worst"]] == [(0, "incorrect / not_attempted")]


def test_labellers_who_name_two_marks_with_one_value_disagree(calibrate):
    labels = "id,labeller,label\n0,a,incorrect\n0,b,not_attempted\n1,a,incorrect\n1,b,0\n"
    found = calibrate([graded(0, "incorrect"), graded(1, "incorrect")], labels, "--json").json
    assert found["between_labellers"]["agreement"] == 0.5


def test_a_random_draw_corrects_a_harsh_judge(command, tmp_path):
    run = [result(n, n % 100 >= 54) for n in range(1000)]
    labels = [{"id": n, "label": n >= 10} for n in range(100)]
    assert calibrated(command, tmp_path, run, labels)["corrected"]["mean"] == pytest.approx(0.9, abs=0.01)
