"""`judge-service versus`, and what `report` and `calibrate` make of its results."""

import json
import math
import re
import signal
from types import SimpleNamespace

import pytest

from judge_service import Scorer, summarize
from tests.conftest import ROOT
from tests.judge.test_versus import texts
from tests.report.test_images import images_on
from tests.report.test_page import browser, settled, tab  # noqa: F401
from tests.scripted_judge import Request, completion, verdict


def by_quality(request):
    """The reply whose last number is higher wins."""
    first, second = (int(re.findall(r"\d+", text)[-1]) for text in texts(request))
    return verdict(better="first" if first > second else "second" if first < second else "tie")


def rows(name, qualities, **more):
    return [
        {"id": f"q{at}", "input": f"Question {at}?", "output": None if each is None else f"{name} {each}"}
        | more
        for at, each in enumerate(qualities)
    ]


def without(field, given):
    return [{key: value for key, value in row.items() if key != field} for row in given]


@pytest.fixture
def versus(command, judge, tmp_path, monkeypatch):
    """Save each keyword's rows as a file, and run the command on those in their order."""
    judge.default = by_quality
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)

    def run(*flags, **files):
        for name, content in files.items():
            save(tmp_path / f"{name}.jsonl", content)
        done = command("versus", *(f"{name}.jsonl" for name in files), *flags)
        if done.json and "runs" in done.json:
            done.runs = {
                each["run"].removesuffix(".jsonl"): SimpleNamespace(**each) for each in done.json["runs"]
            }
            done.doubts = {each["kind"]: each for each in done.json["doubts"]}
        return done

    yield run
    signal.signal(signal.SIGTERM, handler)


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in content))


def record(run):
    return run.wins, run.ties, run.losses


def test_the_leaderboard_is_best_first_and_by_group(versus):
    groups = [row | {"topic": topic} for row, topic in zip(rows("a", [5] * 4), "xxyy", strict=True)]
    files = {"a": groups, "b": rows("b", [1, 1, 5, 9]), "c": rows("c", [9, 9, 9, 1])}
    done = versus("--json", "--group-by", "topic", **files)
    assert (done.code, list(done.runs), done.doubts) == (0, ["c", "b"], {})
    b = done.runs["b"]
    assert (b.win_rate, record(b), b.n) == (1.5 / 4, (1, 1, 2), 4)
    assert {name: each["win_rate"] for name, each in b.groups["topic"].items()} == {"x": 0, "y": 0.75}
    assert done.json["position"].pop("first_wins_ci95") == pytest.approx([0.268, 0.732], abs=0.001)
    assert done.json["position"] == {"flip_rate": 0, "first_wins": 0.5, "pairs": 8, "decided": 14}
    assert re.search(r"c.jsonl +75.00 +\S+ to \S+ +3 +0 +1 +4\n", versus(**files).out)


def test_files_of_one_name_are_told_apart_by_their_folders(versus):
    files = {"x/out": rows("a", [5]), "y/out": rows("b", [9]), "z/other": rows("c", [1])}
    done = versus("--json", **files)
    assert (done.json["baseline"], list(done.runs)) == ("x/out.jsonl", ["y/out", "other"])


@pytest.mark.parametrize("ids", [None, range(3)])
def test_row_numbers_never_pair_different_questions(versus, ids):
    files = {"a": without("id", rows("a", [1, 5, 8])), "b": without("id", rows("b", [2, 6, 9]))[::-1]}
    if ids:
        files = {name: [row | {"id": at} for at, row in enumerate(each)] for name, each in files.items()}
    done = versus("--json", **files)
    assert (record(done.runs["b"]), list(done.doubts)) == ((3, 0, 0), ["different_questions"] if ids else [])


def test_a_dataset_does_not_hide_ids_that_are_wrong(versus, tmp_path):
    save(tmp_path / "d.jsonl", without("output", rows("", [0, 0])))
    shuffled = [row | {"id": f"q{at}"} for at, row in enumerate(rows("b", [2, 6])[::-1])]
    done = versus("--dataset", "d.jsonl", "--json", a=rows("a", [1, 5]), b=shuffled)
    assert (done.code, record(done.runs["b"]), "by their questions, since id q0" in done.err) == (
        0,
        (2, 0, 0),
        True,
    )


def test_what_cannot_be_paired_is_said_and_is_no_loss(versus):
    b = rows("b", [9, 9, 9])
    b[1]["input"] = "Something else?"
    done = versus("--json", a=rows("a", [5] * 4), b=b)
    assert (done.code, record(done.runs["b"]), done.runs["b"].unpaired) == (0, (2, 0, 0), 2)
    assert "b.jsonl has no reply to 2 questions that another file answers (id q1, q3)" in done.err
    gated = versus("--min-score", "0.6", a=rows("a", [5] * 4), b=b)
    assert (gated.code, "Failed: b.jsonl: the score 0.5," in gated.err) == (1, True)


def test_files_with_nothing_in_common_are_refused_before_any_call(versus, judge):
    done = versus(a=rows("a", [1]), b=rows("b", [1]), c=rows("c", [1], input="Other?"))
    assert (done.code, judge.calls, "c.jsonl has no question in common" in done.err) == (2, 0, True)


def test_rows_with_neither_ids_nor_questions_pair_only_if_they_line_up(versus):
    a, b = ([{"output": f"{name} {each}"} for each in (1, 2)] for name in "ab")
    assert "paired_by_position" in versus("--json", a=a, b=b).doubts
    assert versus(a=a, b=b[:1]).code == 2


def test_the_question_may_come_from_one_file_or_the_dataset(versus, judge, tmp_path):
    bare = without("input", rows("a", [5, 5]))
    versus(a=bare, b=rows("b", [9, 1]))
    assert all("Question" in request.text for request in judge.requests)
    save(tmp_path / "d.jsonl", without("output", rows("", [0, 0, 0])))
    done = versus("--dataset", "d.jsonl", "--json", a=bare, b=without("input", rows("b", [9, 1])))
    assert (done.runs["b"].n, judge.calls, "No output for 1 question" in done.err) == (2, 4, True)


def test_attempts_meet_in_order_and_count_as_one_question(versus):
    done = versus("--json", a=rows("a", [5, 5]), b=rows("b", [9, 1]) + rows("b", [8]) + rows("b", [7]))
    assert (done.runs["b"].win_rate, record(done.runs["b"])) == (0.5, (3, 0, 1))


@pytest.mark.parametrize(("second", "rates"), [("good", [0.5]), ("bad", [1, 0])])
def test_each_of_several_models_in_one_file_is_a_run(versus, second, rates):
    both = rows("b", [9, 9], model="good") + rows("c", [1, 1], model=second)
    done = versus("--json", a=rows("a", [5, 5], model="old"), b=both)
    assert ([run["win_rate"] for run in done.json["runs"]], done.doubts) == (rates, {})


def test_a_baseline_of_several_models_is_refused(versus):
    done = versus(a=rows("a", [9, 9], model="good") + rows("c", [1, 1], model="bad"), b=rows("b", [5, 5]))
    assert (done.code, "--all-pairs" in done.err) == (2, True)


def test_a_question_set_in_a_prompt_is_paired_and_shown_bare(versus, judge):
    prompted = [row | {"input": f"Be brief. {row['input']}"} for row in rows("b", [9, 9])]
    assert record(versus("--json", a=rows("a", [5, 5]), b=prompted).runs["b"]) == (2, 0, 0)
    assert all("Question" in request.text and "Be brief" not in request.text for request in judge.requests)


def test_ids_in_other_words_are_paired_only_when_the_user_says_so(versus):
    other = [row | {"input": text} for row, text in zip(rows("b", [9, 9]), ["Why?", "How?"], strict=True)]
    files = {"a": rows("a", [5, 5]), "b": other}
    assert "--match-by id" in versus(**files).err
    assert record(versus("--json", "--match-by", "id", **files).runs["b"]) == (2, 0, 0)


@pytest.mark.parametrize("ids", [True, False])
def test_failures_are_errors_and_no_losses(versus, judge, ids):
    judge.default = lambda ask: completion(None, "content_filter") if "b 7" in ask.text else by_quality(ask)
    files = {"a": rows("a", [None, 5, 5, 5]), "b": rows("b", [9, None, 7, 9])}
    done = versus("--json", **{name: each if ids else without("id", each) for name, each in files.items()})
    b = done.runs["b"]
    assert (done.code, b.win_rate, b.n, b.errors) == (3, 1, 1, 3)


def test_a_baseline_that_ended_in_an_error_gives_no_win(versus):
    done = versus("--json", a=rows("a", [1], finish_reason="error"), b=rows("b", [9]))
    assert (done.code, done.runs["b"].n, done.runs["b"].errors) == (3, 0, 1)


def test_results_take_the_ids_of_the_file_that_has_them(versus, tmp_path):
    versus("--out", "out", a=without("id", rows("a", [5, 5])), b=rows("b", [9, 1])[::-1])
    results = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert [(each["id"], each["score"]) for each in results] == [("q0", 1), ("q1", 0)]


def test_one_text_with_different_images_is_different_questions(versus, judge):
    def asking(name, qualities, images):
        pictures = zip(without("id", rows(name, qualities, input="Describe it.")), images, strict=True)
        return [row | {"images": [f"{image}.png"]} for row, image in pictures]

    files = {"a": asking("a", [1, 5], ["boat", "moon"]), "b": asking("b", [6, 2], ["moon", "boat"])}
    assert record(versus("--json", "--images", ROOT / "examples/images", **files).runs["b"]) == (2, 0, 0)
    assert [len(request.images) for request in judge.requests] == [1] * 4


def test_each_model_keeps_its_own_earlier_turns(versus, judge, tmp_path):
    save(tmp_path / "d.jsonl", [{"question_id": at, "turns": [f"Ask {at}.", "And more?"]} for at in (1, 2)])

    def answers(name, quality):
        turns = [f"{name} opens {quality}", f"{name} ends {quality}"]
        return [{"question_id": at, "choices": [{"turns": turns}]} for at in (1, 2)]

    b = versus("--dataset", "d.jsonl", "--json", a=answers("a", 1), b=answers("b", 2)).runs["b"]
    later = [request for request in judge.requests if "And more?" in request.text]
    shown = {text for request in later for text in texts(request)}
    assert shown == {
        f"assistant: {name} opens {quality}\n\nuser: And more?\n\nassistant: {name} ends {quality}"
        for name, quality in ("a1", "b2")
    }
    assert all(request.text.count("opens") == 2 and "last turns" in request.text for request in later)
    # Two conversations are two draws, however many turns they have.
    assert (b.n, b.ci95[0]) == (4, pytest.approx(2 / (2 + 1.96**2), abs=1e-3))


def test_system_prompts_that_differ_are_not_shown(versus, judge):
    def chat(name, quality):
        turns = [{"role": "system", "content": f"You are {name}."}, {"role": "user", "content": "Hi?"}]
        return rows(name, [quality], input=turns)

    assert list(versus("--json", a=chat("a", 1), b=chat("b", 2)).doubts) == ["different_system_prompts"]
    assert [("Hi?" in each.text, "You are a." in each.text) for each in judge.requests] == [(True, False)] * 2


def test_all_pairs_rates_the_runs_and_pays_only_for_new_pairs(versus, judge):
    a, b, c = rows("a", [5, 5, 5, 5]), rows("b", [9, 9, 9, 1]), rows("c", [7, 1, 2, 6])
    two = versus("--all-pairs", "--json", a=a, b=b).runs
    assert (two["a"].rating, two["b"].rating) == (1000, pytest.approx(1000 + 400 * math.log10(3)))
    assert versus("--all-pairs", "--dry-run", "--json", c=c, b=b, a=a).json["calls"] == 16
    three = versus("--all-pairs", "--json", a=a, b=b, c=c).runs
    again = versus("--all-pairs", "--json", a=a, c=c, b=b).runs
    assert (judge.calls, next(iter(three)), record(three["b"])) == (24, "b", (6, 0, 2))
    assert all(again[name].rating_ci95 == three[name].rating_ci95 for name in "abc")


def test_an_opponent_with_more_attempts_counts_no_more(versus):
    files = {"a": rows("a", [5, 5]), "low": rows("low", [1, 1]), "high": rows("high", [9, 9]) * 4}
    a = versus("--all-pairs", "--json", **files).runs["a"]
    assert (a.win_rate, a.floor, record(a)) == (0.5, 0.5, (2, 0, 8))


def test_unbeaten_and_disconnected_runs_are_doubts(versus):
    apart = {name: rows(name, [quality], id="z", input="Other?") for name, quality in ("c1", "d2")}
    done = versus("--all-pairs", "--json", a=rows("a", [1] * 5), b=rows("b", [9] * 5), **apart)
    low, high = done.runs["b"].rating_ci95
    assert 1000 < low < done.runs["b"].rating < high < 4000
    assert {"unbeaten", "disconnected"} <= set(done.doubts)
    assert not hasattr(done.runs["d"], "rating")


def test_limit_and_sample_take_the_same_questions_as_score(versus, command, tmp_path):
    def ids():
        return [json.loads(line)["id"] for line in (tmp_path / "out").read_text().splitlines()]

    files = {"a": rows("a", [5] * 9, target="1"), "b": rows("b", [9] * 9)}
    for flags in (["--limit", 2], ["--sample", 3, "--seed", 4]):
        versus(*flags, "--out", "out", **files)
        ours = ids()
        command("score", "a.jsonl", "--rubric", "mcq", *flags, "--out", "out")
        assert ours == ids()


def test_a_spent_budget_or_an_empty_cache_gives_no_win_rate(versus, tmp_path):
    files = {"a": rows("a", [5] * 3), "b": rows("b", [9] * 3)}
    assert versus("--offline", "--json", **files).runs["b"].win_rate is None
    assert versus("--offline", "--all-pairs", "--html", "page.html", **files).code == 3
    done = versus("--budget", "0.0001", "--price", "100,100", "--out", "out", **files)
    assert (done.code, done.out, (tmp_path / "out").exists()) == (4, "", False)


def test_calls_can_go_through_files(versus, judge, tmp_path):
    files = {"a": rows("a", [5]), "b": rows("b", [9])}
    assert versus("--requests", "calls", "--json", **files).json["calls"] == 2
    calls = map(json.loads, (tmp_path / "calls").read_text().splitlines())
    replies = {
        each["custom_id"]: completion(by_quality(Request("", {}, each["body"]))).body for each in calls
    }
    lines = [
        {"custom_id": id_, "response": {"status_code": 200, "body": body}} for id_, body in replies.items()
    ]
    save(tmp_path / "replies", lines)
    assert (versus("--replies", "replies", "--json", **files).runs["b"].win_rate, judge.calls) == (1, 0)


def test_a_rubric_that_compares_nothing_is_refused(versus):
    assert "no metric that compares" in versus("--rubric", "mcq", a=rows("a", [1]), b=rows("b", [1])).err


@pytest.mark.parametrize("gate", [{"requires": "short"}, {"when": "metadata.topic", "otherwise": "zero"}])
def test_all_pairs_refuses_a_gate_that_only_one_side_can_fail(versus, judge, tmp_path, gate):
    metrics = {"short": {"rule": {"words": {"max": 1}}}, "win_rate": {"versus": {}} | gate}
    (tmp_path / "gated.json").write_text(json.dumps({"name": "gated", "metrics": metrics}))
    files = {"a": rows("a", [5]), "b": rows("b", [9])}
    done = versus("--rubric", "gated.json", "--all-pairs", **files)
    assert (done.code, "only the later of two files" in done.err, judge.calls) == (2, True, 0)
    assert versus("--rubric", "gated.json", "--json", **files).runs["b"].win_rate == 0


def test_a_judge_that_follows_the_order_is_doubted_in_any_report(versus, judge, command):
    judge.default = verdict(better="first")
    done = versus("--json", "--out", "out", a=rows("a", [5] * 6), b=rows("b", [9] * 6))
    assert (done.json["position"]["flip_rate"], done.json["position"]["first_wins"]) == (1, 1)
    assert list(done.doubts) == ["order_flips", "position_bias"]
    assert command("report", "out", "--json").json["doubts"] == done.json["doubts"]


def in_turns(given, turns):
    return [row | {"id": f"{row['id']}-turn-{turn}", "turn": turn} for row in given for turn in range(turns)]


def test_one_long_conversation_does_not_prove_that_the_judge_follows_the_order(versus, judge):
    judge.default = lambda ask: verdict(better="first") if "b 7" in texts(ask) else by_quality(ask)
    done = versus("--json", a=in_turns(rows("a", [5] * 3), 6), b=in_turns(rows("b", [7, 9, 9]), 6))
    assert done.json["position"]["first_wins"] == pytest.approx(2 / 3)
    assert "position_bias" not in done.doubts


def test_a_report_of_several_runs_keeps_their_conversations(versus, command):
    qualities = {"a": [5] * 6, "b": [9, 9, 9, 9, 1, 1], "c": [9, 1, 1, 1, 5, 5]}
    files = {name: in_turns(rows(name, each), 3) for name, each in qualities.items()}
    done = versus("--json", "--out", "out", **files)
    assert (done.json["conversations"], "make 6 conversations" in versus(**files).out) == (6, True)
    pairs = command("report", "out", "--json").json["groups"]["versus.pair"]
    for name in "bc":
        assert pairs[f"{name}.jsonl vs a.jsonl"]["ci95"] == pytest.approx(done.runs[name].ci95)


@pytest.mark.parametrize("lengths", [[1, 900] * 10, [900] * 10])
def test_a_judge_that_follows_length_is_doubted(judge, lengths):
    judge.default = lambda ask: verdict(
        better="first" if len(texts(ask)[0]) > len(texts(ask)[1]) else "second"
    )
    samples = [
        {"input": f"Ask {at}.", "output": "x" * each, "baseline": "yy"} for at, each in enumerate(lengths)
    ]
    report = summarize(Scorer("pairwise").score_many(samples))
    assert [doubt.kind for doubt in report.doubts] == ["length_bias"]
    assert report.metrics["win_rate"].preferences.length.longer.mean == 1


@pytest.mark.parametrize(
    ("baseline", "kind"), [("", "empty_baseline"), ("Error: timed out", "error_baseline")]
)
def test_wins_against_a_broken_baseline_are_doubted(judge, baseline, kind):
    results = Scorer("pairwise").score_many([{"input": "Hi?", "output": "Hello.", "baseline": baseline}])
    assert [doubt.kind for doubt in summarize(results).doubts] == [kind]


def test_report_gives_the_same_win_rates(versus, command):
    files = {"a": rows("a", [5, 5, 5]), "b": rows("b", [9, 1, 9]), "c": rows("c", [1, 1, 5])}
    runs = versus("--json", "--out", "out", "--csv", "out.csv", **files).runs
    report = command("report", "out", "--json").json
    assert [doubt["kind"] for doubt in report["doubts"]] == ["pooled_runs"]
    for name, run in runs.items():
        group = report["groups"]["versus.pair"][f"{name}.jsonl vs a.jsonl"]
        assert [group["mean"], *group["ci95"]] == pytest.approx([run.win_rate, *run.ci95])


@pytest.mark.parametrize("labels", ["b.jsonl a.jsonl b.jsonl b.jsonl", "win loss output Win", "1 0 1 1"])
def test_calibrate_takes_preferences_and_a_tie_agrees_with_no_winner(versus, command, tmp_path, labels):
    versus("--out", "out", a=rows("a", [5] * 4), b=rows("b", [9, 1, 5, 1]))
    save(tmp_path / "l.jsonl", [{"id": f"q{at}", "label": each} for at, each in enumerate(labels.split())])
    assert command("calibrate", "out", "--labels", "l.jsonl", "--json").json["agreement"] == 0.5


@pytest.mark.parametrize("label", ["A", 2])
def test_a_label_that_names_a_position_is_refused(versus, command, tmp_path, label):
    versus("--out", "out", a=rows("a", [5]), b=rows("b", [9]))
    save(tmp_path / "l.jsonl", [{"id": "q0", "label": label}])
    assert "does not say which reply is better" in command("calibrate", "out", "--labels", "l.jsonl").err


def test_the_page_shows_both_replies_and_reasons_as_text(versus, tab, tmp_path):  # noqa: F811
    markup = "<img src=x>\x1b[2J"
    files = {"a": rows("a", [5, 5], topic=markup), "<b>": rows(markup, [9, 1]), "c": rows("c", [None, 1])}
    done = versus("--html", "page.html", "--group-by", "topic", "--all-pairs", **files)
    assert "\x1b" not in done.out
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto((tmp_path / "page.html").as_uri())
    sides = tab.locator(".sides").first.inner_text()
    assert all(text in sides for text in ("<img src=x>", "a 5", "scripted first", "scripted second"))
    assert tab.locator("img").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.select_option("#kind", "error")
    assert settled(tab).inner_text("#shown") == "2 of 6"


def test_a_figure_of_two_runs_leads_to_their_own_pairs(versus, command, tab, tmp_path):  # noqa: F811
    files = {name: rows(name, [quality] * 2) for quality, name in enumerate("abc")}
    versus("--all-pairs", "--html", "page.html", "--out", "out.jsonl", **files)
    tab.goto((tmp_path / "page.html").as_uri())
    tab.get_by_role("link", name="b.jsonl vs a.jsonl").click()
    assert settled(tab).inner_text("#shown") == "2 of 6"
    command("report", "out.jsonl", "--html", "report.html")
    tab.goto((tmp_path / "report.html").as_uri())
    tab.get_by_role("link", name="Score", exact=True).first.click()
    assert settled(tab).inner_text("#shown") == "2 of 6"


def test_the_page_shows_the_images_that_the_judge_saw(versus, judge, tmp_path):
    files = {name: rows(name, [quality], images=["boat.png"]) for quality, name in enumerate("ab")}
    versus("--html", "page.html", "--images", ROOT / "examples/images", **files)
    assert images_on(tmp_path / "page.html") == [judge.requests[0].images]
