"""`judge-service review`: its routes, its labels file and its edits of a rubric, and the page in Chromium."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from judge_service import Scorer
from judge_service.api.app import create_app
from judge_service.api.service_settings import ServiceSettings
from judge_service.api.workbench import review_routes
from judge_service.calibration.calibrate import calibrate_runs
from judge_service.calibration.label_store import LabelStore
from judge_service.calibration.labels import LabelsFile
from judge_service.calibration.review import Review
from judge_service.calibration.reviewed_rubric import find_rubrics
from judge_service.errors import InputError
from judge_service.judge import ImageAccess
from judge_service.readers import read_records
from judge_service.report import read_results
from judge_service.rubric import Catalog, read_rubric
from judge_service.sample import Sample
from judge_service.settings import Settings
from judge_service.web.run_images import RunImages
from tests.conftest import ROOT
from tests.scripted_judge import share_of_top, verdict
from tests.workbench.bench import PATIENCE_MS, TOOL_USE

API = "/v1/workbench/review"
RUBRIC = """\
name: tone  # Ours.
metrics:
  quality:
    judge:
      show: [input, metadata.policy]
      criteria:
        kind:
          ask: How kind is it?
          levels: {warm: It cares., flat: It is neutral., rude: It insults.}
        true_: {ask: "Is it true?"}
        detail: {ask: "How much detail?", max: 100}

  # A rule needs no label.
  short: {rule: {words: {max: 50}}}
"""
SAMPLES = [
    {
        "id": id_,
        "input": f"Question {id_}?",
        "output": f"<b>Reply</b> {id_}",
        "policy": "No refunds.",
        "gold": "unseen",
    }
    for id_ in ["=1+1", "007", "çığ", *range(100, 137)]
]


@pytest.fixture
def run(judge, tmp_path):
    """A folder with a rubric and its results. The judge finds every reply flat, true and 80 of 100."""
    judge.default = verdict(kind="flat", true_="yes", detail=80)
    (tmp_path / "mine.yaml").write_text(RUBRIC)
    save(tmp_path, Scorer(tmp_path / "mine.yaml").score_many(SAMPLES))
    return tmp_path


def save(folder, results):
    (folder / "results.jsonl").write_text("".join(each.model_dump_json() + "\n" for each in results), "utf-8")


def open_review(folder, labels="labels.csv", size=100, seed=0, images=None):
    results = list(read_results(folder / "results.jsonl"))
    rubric = find_rubrics(None, results[0], [folder], Catalog(Settings()))
    app = create_app(ServiceSettings())
    app.include_router(review_routes.router)
    app.state.review = Review(results, LabelStore(folder / labels), rubric, size, seed, images)
    return TestClient(app, base_url="http://127.0.0.1")


def label(client, index, **values):
    for name, value in values.items():
        body = {"subject": f"quality.{name}", "value": value, "previous": None}
        response = client.post(f"{API}/samples/{index}/label", json=body)
    return response


def calibrate(folder, labels="labels.csv"):
    found = calibrate_runs(
        [("run", read_results(folder / "results.jsonl"))], LabelsFile(read_records(folder / labels))
    )
    return {each.metric: each for each in found.calibrations}


def test_nothing_of_the_judge_is_sent_until_every_question_has_its_label(run):
    client = open_review(run)
    paths = [API, f"{API}/samples/0", f"{API}/progress"]
    partly = label(client, 0, kind=1, true_=1)
    for text in [partly.text, *(client.get(path).text for path in paths)]:
        assert not re.search("scripted|unseen|agrees|0\\.8", text)
    assert client.get(f"{API}/progress").json()["figures"] == []
    judged = [each["judged"] for each in label(client, 0, detail=0.75).json()["questions"]]
    assert [(each["value"], each["agrees"]) for each in judged] == [(0.5, False), (1, True), (0.8, True)]
    assert judged[0]["reason"] == "scripted flat"


def test_the_draw_follows_the_seed_and_a_larger_one_extends_it(run):
    def draw(**options):
        return [each["id"] for each in open_review(run, **options).get(API).json()["samples"]]

    assert draw(size=5) == draw(size=10)[:5] != draw(size=5, seed=1)
    assert draw(size=5) != [str(each["id"]) for each in SAMPLES[:5]]


@pytest.mark.parametrize("name", ["labels.csv", "labels.tsv", "labels.jsonl", "labels.json"])
def test_calibrate_reads_the_labels_and_gives_the_figures_that_the_page_shows(run, name):
    client = open_review(run, name)
    for index, (kind, detail) in enumerate([(1, 0.05), (0.5, 0.01), (0.5, 0), (0.5, 0.02)]):
        assert label(client, index, kind=kind, true_=1, detail=detail).is_success
    found = calibrate(run, name)
    assert (found["quality.kind"].agreement, found["quality.detail"].labels.mean) == (
        0.75,
        pytest.approx(0.02),
    )
    progress = client.get(f"{API}/progress").json()
    shown = {each["metric"]: (each["n"], each["rows"][0][1]) for each in progress["figures"]}
    assert shown == {metric: (4, f"{each.agreement:.0%}") for metric, each in found.items()}
    assert not re.search("^=", (run / name).read_text("utf-8"), re.MULTILINE)


def test_two_reviews_of_one_file_keep_each_others_labels_and_the_users_columns(run):
    (run / "labels.csv").write_text("ID;Team;metric;Label\n100;naïve;kind;rude\n", "utf-8")
    clients = [open_review(run), open_review(run)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda index: label(clients[index % 2], index, true_=1).is_success, range(12)))
    assert label(clients[0], 3, kind=1).status_code == 409
    rows = [row for _, row in read_records(run / "labels.csv")]
    assert (len(rows), rows[0]["Team"], rows[0]["label"]) == (13, "naïve", "rude")


def test_a_file_that_does_not_fit_the_run_is_refused_and_left_alone(run):
    for text, words in [
        ("id,kind\n100,warm\n", 'no "label" column'),
        ("id,label\nother,1\n", "no label joins"),
        ("One line of notes.", "labels.csv"),
    ]:
        (run / "labels.csv").write_text(text)
        with pytest.raises(InputError, match=words):
            open_review(run)
        assert (run / "labels.csv").read_text() == text


def test_results_hold_their_questions_and_older_ones_take_them_from_the_rubric(run):
    def options(client):
        return [each["meaning"] for each in client.get(f"{API}/samples/0").json()["questions"][0]["options"]]

    (run / "mine.yaml").unlink()
    assert options(open_review(run)) == ["It cares.", "It is neutral.", "It insults."]

    results = [json.loads(line) for line in (run / "results.jsonl").read_text("utf-8").splitlines()]
    for each in results:
        del (
            each["setup"]["metrics"]["quality"]["asked"],
            each["metrics"]["quality"]["criteria"]["kind"]["levels"],
        )
    (run / "results.jsonl").write_text("\n".join(map(json.dumps, results)))
    with pytest.raises(InputError, match="give the rubric that scored them"):
        open_review(run)
    (run / "mine.yaml").write_text(RUBRIC)
    client = open_review(run)
    assert options(client)[0] == "It cares."
    label(client, 0, kind=1, true_=1, detail=1)  # The judge never gave this level.
    assert calibrate(run)["quality.kind"].labels.mean == 1


def test_a_run_with_no_judge_has_its_answers_checked(tmp_path):
    save(tmp_path, Scorer("mcq").score_many([{"id": 1, "output": "B, I think. Or A?", "target": "A"}]))
    body = {"subject": "accuracy", "value": 1, "previous": None}
    shown = open_review(tmp_path).post(f"{API}/samples/0/label", json=body).json()
    assert [each["title"] for each in shown["texts"]] == ["Reference answer", "Reply"]
    assert calibrate(tmp_path)["accuracy"].agreement == 0


PAIRS = [
    {"id": id_, "input": "Greet me.", "output": f"<think>Hm.</think>Hi {id_}", "baseline": f"Yo {id_}"}
    for id_ in range(20)
]


def prefer_hi(request):
    return verdict(better="first" if request.text.index("Hi ") < request.text.index("Yo ") else "second")


def test_a_pair_is_shown_in_a_random_order_that_nothing_gives_away(judge, tmp_path):
    judge.default = prefer_hi
    save(tmp_path, Scorer("pairwise").score_many(PAIRS))
    client, sides = open_review(tmp_path), []
    for index in range(len(PAIRS)):
        shown = client.get(f"{API}/samples/{index}").json()
        assert not re.search("think|baseline", json.dumps(shown["texts"] + shown["questions"]))
        assert shown["output_side"] is None
        sides.append(side := next(each["title"] for each in shown["texts"] if each["text"].startswith("Hi")))
        body = {"subject": "win_rate", "value": side == "A", "previous": None}
        shown = client.post(f"{API}/samples/{index}/label", json=body).json()
        assert (shown["output_side"], shown["state"]) == (side, "agrees")
        assert f"With {side} as Reply 1: scripted first" in shown["questions"][0]["judged"]["reason"]
    assert 4 < sides.count("A") < 16
    found = calibrate(tmp_path)["win_rate"]
    assert (found.labels.mean, found.agreement) == (1, 1)


def test_a_transcript_is_shown_with_its_tool_calls(judge, tmp_path):
    rubric = {
        "name": "agent",
        "metrics": {"m": {"judge": {"grade": "transcript", "criteria": {"a": {"ask": "Good?"}}}}},
    }
    save(tmp_path, Scorer(rubric).score_many([TOOL_USE]))
    [text] = open_review(tmp_path).get(f"{API}/samples/0").json()["texts"]
    assert re.search(r"Weather\?.*call of weather.*Oslo.*rain.*It rains", text["text"], re.DOTALL)


def test_a_chat_is_reviewed_and_tested_as_the_transcript_that_the_judge_saw(judge, tmp_path):
    rubric = tmp_path / "agent.yaml"
    rubric.write_text(
        "format_version: 2\nname: agent\nmetrics:\n"
        "  quality:\n    judge: {grade: transcript, criteria: {a: {ask: Solved}}}\n"
    )
    chat = {"messages": [{"role": "user", "content": "Weather?"}, *TOOL_USE["output"]]}
    save(tmp_path, Scorer(rubric).score_many([chat]))
    client = open_review(tmp_path)
    [text] = label(client, 0, a=0).json()["texts"]
    assert "plain text" not in text["text"]
    assert text["text"] in judge.requests[0].text
    assert client.post(f"{API}/samples/0/rubric", json={"subject": "quality.a", "use": "test"}).is_success
    assert Scorer(rubric).score(read_rubric(rubric).examples[0].sample).usage.cache_hits == 1


@pytest.mark.parametrize("value", [0, 0.5, 1])
def test_a_pair_that_wins_one_order_and_ties_the_other_agrees_as_calibrate_counts_it(judge, tmp_path, value):
    judge.script.extend([share_of_top, lambda request: share_of_top(request, 0.5)])
    save(tmp_path, Scorer("pairwise").score_many([{"output": "Yes.", "baseline": "No."}]))
    body = {"subject": "win_rate", "value": value, "previous": None}
    shown = open_review(tmp_path).post(f"{API}/samples/0/label", json=body).json()
    assert (shown["state"] == "agrees") == calibrate(tmp_path)["win_rate"].agreement


def test_a_metric_that_requires_another_does_not_give_its_mark_away(judge, tmp_path):
    grader = {"judge": {"criteria": {"a": {"ask": "Good?"}}}}
    metrics = {
        "quality": grader,
        "short": {"requires": "quality", "rule": {"words": {"max": 50}}},
        "style": {"requires": "short", **grader},
    }
    save(tmp_path, Scorer({"name": "gated", "metrics": metrics}).score_many(SAMPLES[:1]))
    client = open_review(tmp_path)
    assert "style" not in client.get(f"{API}/samples/0").text
    shown = label(client, 0, a=0).json()["questions"]
    assert [(each["subject"], each["judged"]) for each in shown] == [("quality.a", None), ("style.a", None)]
    client.post(f"{API}/samples/0/label", json={"subject": "quality.a", "value": 1, "previous": 0})
    assert [row["revised"] for _, row in read_records(tmp_path / "labels.csv")] == ["yes"]


def test_labels_are_not_taken_for_those_of_other_outputs_with_the_same_ids(run):
    client, first = open_review(run), list(read_results(run / "results.jsonl"))
    for index in range(2):
        label(client, index, kind=1)
    save(run, Scorer(run / "mine.yaml").score_many([SAMPLES[0], SAMPLES[1] | {"output": "Go away."}]))
    with pytest.raises(InputError, match=r"labels.csv:3: .* another output"):
        open_review(run)
    runs = [("new", read_results(run / "results.jsonl")), ("first", first)]
    found = calibrate_runs(runs, LabelsFile(read_records(run / "labels.csv")))
    assert [each.n for each in found.calibrations] == [1, 2]
    assert "new: 1 label left out, since the output is not the one" in found.warnings[0]


def test_a_preference_is_not_taken_for_one_against_another_baseline(judge, tmp_path):
    save(tmp_path, Scorer("pairwise").score_many(PAIRS[:1]))
    body = {"subject": "win_rate", "value": 1, "previous": None}
    assert open_review(tmp_path).post(f"{API}/samples/0/label", json=body).is_success
    save(tmp_path, Scorer("pairwise").score_many([PAIRS[0] | {"baseline": "Hello."}]))
    with pytest.raises(InputError, match="not the one that was labelled"):
        calibrate(tmp_path)


def test_a_sample_that_the_rubric_holds_stays_out_of_a_new_labels_file_too(run):
    client = open_review(run)
    for index, use in enumerate(["example", "test"]):
        label(client, index, kind=1, true_=1, detail=1)
        client.post(f"{API}/samples/{index}/rubric", json={"subject": "quality.kind", "use": use})
    save(run, Scorer(run / "mine.yaml").score_many(SAMPLES[:3]))
    client = open_review(run, "fresh.csv")
    assert [label(client, index, kind=1).json()["picked"] for index in range(3)] == ["example", "test", None]


def test_a_sample_that_is_opened_by_hand_is_picked_though_it_has_a_blank_row(run):
    (run / "labels.csv").write_text("id,metric,label\n100,kind,\n")
    body = {"subject": "quality.kind", "value": 1, "previous": None, "by_hand": True}
    assert open_review(run).post(f"{API}/samples/3/label", json=body).json()["picked"] == "hand"


def test_the_instructions_still_show_after_the_rubric_is_mended(run):
    (run / "mine.yaml").write_text(
        RUBRIC.replace("    judge:\n", "    judge:\n      instructions: Be fair.\n")
    )
    save(run, Scorer(run / "mine.yaml").score_many(SAMPLES[:2]))
    client = open_review(run)
    label(client, 0, kind=1, true_=1, detail=1)
    assert client.post(f"{API}/samples/0/rubric", json={"subject": "quality.kind", "use": "test"}).is_success
    assert open_review(run).get(f"{API}/samples/1").json()["instructions"] == ["Be fair."]


@pytest.fixture
def start(home):
    """Start the command in a folder, and return its process and the URL that it printed."""
    with ExitStack() as stack:

        def start(folder, *options):
            command = [
                sys.executable,
                "-m",
                "judge_service",
                "review",
                "results.jsonl",
                "--labels",
                "labels.csv",
            ]
            process = subprocess.Popen(
                [*command, "--port", "0", *options], cwd=folder, stdout=subprocess.PIPE
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, re.search(r"http://\S+", process.stdout.readline().decode())[0]

        yield start


def test_the_loop_by_keyboard_from_a_label_to_a_mended_rubric(run, start, tab):
    process, url = start(run, "--sample", "4")
    page = tab(url)

    def mark(position, *keys):
        expect(page.locator("#position")).to_contain_text(position)
        for key in (*keys, "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".judged")).to_have_count(3)

    expect(page.locator("#texts dt")).to_have_text(["Question", "Policy", "Reply"])
    expect(page.locator("#texts")).to_contain_text("<b>Reply</b>")
    mark("1 of 4", "2", "y", "8", "0")
    expect(page.locator("#status")).to_have_text("The judge agrees with you.")
    expect(page.locator("#figures")).to_contain_text("100%")
    page.keyboard.press("Enter")
    mark("2 of 4", "1", "y", "8", "0")
    page.get_by_label("Your note on kind").fill("It says sorry: that is warm.")
    page.get_by_role("button", name="worked example").click()
    expect(page.locator("#status")).to_contain_text("is a worked example")
    page.keyboard.press("Enter")
    mark("3 of 4", "2", "n", "8", "0")
    page.keyboard.press("t")
    expect(page.locator("#status")).to_contain_text("is a test")

    drawn = {each["id"] for each in httpx.get(url + API[1:], trust_env=False).json()["samples"]}
    other = next(str(each["id"]) for each in SAMPLES if str(each["id"]) not in drawn)
    page.get_by_label("Open a sample").fill(other)
    page.keyboard.press("Enter")
    mark(f"id {other}", "3", "n", "0")
    expect(page.locator("#left-out")).to_contain_text("1 sample")
    assert calibrate(run)["quality.kind"].n == 3

    rubric = read_rubric(run / "mine.yaml")
    [example] = rubric.metrics["quality"].judge.worked_examples
    assert (example.reason, example.marks) == (
        "It says sorry: that is warm.",
        {"kind": "warm", "true_": "yes", "detail": 80},
    )
    assert rubric.examples[0].expect == {"quality.kind": 0.5, "quality.true_": 0, "quality.detail": 0.8}
    kept = iter((run / "mine.yaml").read_text("utf-8").splitlines())
    assert all(line in kept for line in RUBRIC.splitlines())

    page.reload()
    expect(page.locator("#position")).to_contain_text("4 of 4")
    page.keyboard.press("3")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("rude")
    process.kill()
    page.keyboard.press("y")
    expect(page.locator("#error")).to_contain_text("does not answer")
    page = tab(start(run, "--sample", "4")[1])
    expect(page.locator("#count")).to_have_text("3 of 4 labelled")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("rude")


def test_a_second_tab_is_shown_the_firsts_label_and_does_not_replace_it(run, start, tab):
    _, url = start(run)
    pages = [tab(url), tab(url)]
    for page in pages:
        expect(page.locator("#position")).to_contain_text("1 of 40")
    for page, key in zip(pages, "13", strict=True):
        page.keyboard.press(key)
        expect(page.locator("[aria-pressed=true]")).to_contain_text("warm")
    expect(pages[1].get_by_role("dialog")).to_contain_text(
        re.compile('"kind".*labelled elsewhere', re.DOTALL)
    )
    pages[1].keyboard.press("Escape")
    pages[1].keyboard.press("3")
    expect(pages[1].locator("[aria-pressed=true] b")).to_have_text(["rude"])


def test_a_samples_own_criteria_and_its_image_are_shown(judge, cli, tmp_path, start, tab):
    files = [ROOT / "examples/mia-responses.jsonl", "--dataset", ROOT / "examples/mia-dataset.json"]
    cli("score", *files, "--rubric", "mia-bench", "--out", tmp_path / "results.jsonl")
    page = tab(start(tmp_path, "--outputs", *files)[1])
    expect(page.locator("#texts img")).to_have_count(1)
    questions = page.locator(".question").count()
    page.keyboard.type("0" * questions)
    expect(page.locator(".judged small")).to_contain_text(["--rubric"] * questions)  # It is built in.
    assert calibrate(tmp_path)["total_score.*"].labels.mean == 0


def test_a_preference_that_differs_from_the_judges_becomes_a_test(judge, tmp_path, start, tab):
    judge.default = prefer_hi
    (tmp_path / "mine.yaml").write_text("name: mine\nmetrics: {win: {versus: {}}}\n")
    save(tmp_path, Scorer(tmp_path / "mine.yaml").score_many(PAIRS[:1]))
    page = tab(start(tmp_path)[1])
    page.keyboard.press(page.locator(".sides > div", has_text="Yo").locator("h3").inner_text())
    expect(page.locator("#status")).to_contain_text("disagrees")
    page.keyboard.press("t")
    expect(page.locator("#status")).to_contain_text("is a test")
    assert read_rubric(tmp_path / "mine.yaml").examples[0].expect == {"win": 0}


def test_a_level_that_is_named_by_a_digit_has_that_key(judge, tmp_path, start, tab):
    scales = {"a": ["3", "2", "1"], "b": ["2 stars", "1 star"], "c": ["10", "5", "1"]}
    criteria = {name: {"ask": "Good?", "levels": levels} for name, levels in scales.items()}
    rubric = {"name": "stars", "metrics": {"quality": {"judge": {"criteria": criteria}}}}
    save(tmp_path, Scorer(rubric).score_many(SAMPLES[:1]))
    page = tab(start(tmp_path)[1])
    expect(page.locator(".question")).to_have_count(3)
    page.keyboard.type("311")
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["3", "1 star", "10"])


def open_holding_labels(page, url):
    """Open the page. Return a function that types keys and holds back the first label that they send."""
    held, is_holding = [], False

    def intercept(route):
        return held.append(route) if is_holding and not held else route.continue_()

    def hold_label(keys):
        nonlocal is_holding
        is_holding, deadline = True, time.monotonic() + PATIENCE_MS / 1000
        page.keyboard.type(keys)
        while not held:
            assert time.monotonic() < deadline, "no label was sent"
            page.wait_for_timeout(10)
        is_holding = False
        return held.pop()

    # A route that is added after the page has loaded can miss the next request.
    page.route("**/label", intercept)
    page.goto(url)
    return hold_label


def test_a_label_that_is_not_saved_is_asked_for_again_and_is_not_passed_over(run, start, tab):
    page = tab()
    hold_label = open_holding_labels(page, start(run)[1])

    def fail(keys):
        hold_label(keys).abort()
        expect(page.get_by_role("dialog")).to_contain_text("does not answer")
        page.keyboard.type("1\n1")  # These were meant for later questions.
        expect(page.get_by_role("dialog")).to_be_visible()
        page.keyboard.press("Escape")

    expect(page.locator(".question")).to_have_count(3)
    fail("1y")
    page.keyboard.type("3n")
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["rude", "no"])
    fail("9\n")
    page.keyboard.type("5\n")
    expect(page.locator(".judged")).to_have_count(3)
    assert ",5 of 100" in (run / "labels.csv").read_text("utf-8")
    page.keyboard.press("ArrowDown")
    fail("1\n")
    page.keyboard.type("2")
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["flat", "no"])
    expect(page.locator("#position")).to_contain_text("1 of 40")


GOOD = {"judge": {"criteria": {"good": {"ask": "How good?", "max": 4}}}}


@pytest.mark.parametrize(
    ("metrics", "keys", "chosen"),
    [
        ({"good": GOOD, "win": {"versus": {}}}, "a3", ["3", "A is better"]),
        (
            {"win": {"versus": {}}, "other": {"versus": {"ask": "Which is kinder?"}}},
            "ab",
            ["A is better", "B is better"],
        ),
        ({"first": GOOD, "then": GOOD | {"requires": "first"}}, "42", ["4", "2"]),
    ],
)
def test_a_question_that_a_label_brings_is_asked_next(judge, tmp_path, start, tab, metrics, keys, chosen):
    judge.default = lambda request: prefer_hi(request) if "Yo " in request.text else verdict(good=4)
    save(tmp_path, Scorer({"name": "stages", "metrics": metrics}).score_many(PAIRS[:1]))
    page = tab(start(tmp_path)[1])
    for key in keys:
        expect(page.locator(".question[aria-current=true]:not(:has([aria-pressed=true]))")).to_have_count(1)
        with page.expect_response("**/label"):
            page.keyboard.press(key)
    expect(page.locator(".judged")).to_have_count(2)
    expect(page.locator("[aria-pressed=true] b")).to_have_text(chosen)
    expect(page.locator("#error")).to_be_hidden()


def test_keys_answer_the_question_that_was_clicked(run, start, tab):
    page = tab(start(run)[1])
    page.locator(".question h3").nth(1).click()
    page.keyboard.press("2")
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["no"])
    page.locator(".question h3").nth(2).click()
    page.keyboard.type("40")
    expect(page.locator("[name=mark]")).to_have_value("40")


def test_a_number_that_was_begun_before_its_question_came_is_not_saved_in_part(judge, tmp_path, start, tab):
    judge.default = lambda request: prefer_hi(request) if "Yo " in request.text else verdict(good=4)
    detail = {"judge": {"criteria": {"good": {"ask": "How good?", "max": 100}}}}
    save(
        tmp_path,
        Scorer({"name": "two", "metrics": {"win": {"versus": {}}, "detail": detail}}).score_many(PAIRS[:1]),
    )
    page = tab()
    hold_label = open_holding_labels(page, start(tmp_path)[1])
    expect(page.locator(".question")).to_have_count(1)
    hold_label("a8").continue_()
    expect(page.locator("#paused")).to_be_visible()
    page.keyboard.type("5\n")
    assert page.locator("[name=mark]").input_value() == ""
    page.keyboard.press("ArrowDown")
    page.keyboard.type("85\n")
    expect(page.locator(".judged")).to_have_count(2)
    assert "85 of 100" in (tmp_path / "labels.csv").read_text("utf-8")


def test_a_quick_correction_of_one_pair_does_not_answer_the_next(judge, tmp_path, start, tab):
    judge.default = prefer_hi
    metrics = {name: {"versus": {"ask": f"Which is {name}?"}} for name in ("kinder", "truer")}
    save(tmp_path, Scorer({"name": "two", "metrics": metrics}).score_many(PAIRS[:1]))
    page = tab()
    hold_label = open_holding_labels(page, start(tmp_path)[1])
    expect(page.locator(".question")).to_have_count(1)
    route = hold_label("a")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("b")
    route.continue_()
    expect(page.locator(".question")).to_contain_text("truer")
    page.get_by_role("button", name="A is better").dispatch_event("click", {"detail": 2})
    assert page.locator(".question[aria-current=true]").count() == 1  # A mark would have moved on.
    page.keyboard.press("=")
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["B is better", "A tie"])


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_mark_that_is_half_typed_when_an_earlier_label_is_saved_stays_whole(run, start, tab, by_hand):
    page = tab()
    hold_label = open_holding_labels(page, start(run, "--sample", "4")[1])
    expect(page.locator(".question")).to_have_count(3)
    if by_hand:
        page.get_by_label("Open a sample").fill("=1+1")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text("picked by hand")
    hold_label("3n8").continue_()
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["rude", "no"])
    page.keyboard.type("0\n")
    expect(page.locator(".judged")).to_have_count(3)
    assert page.locator("[name=mark]").input_value() == "80"


def test_a_correction_goes_to_the_question_in_view_while_labels_are_on_their_way(run, start, tab):
    page = tab()
    hold_label = open_holding_labels(page, start(run)[1])
    expect(page.locator(".question")).to_have_count(3)
    hold_label("3n85\n").continue_()
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["rude", "no"])
    assert page.locator(".question[aria-current=true]").count() == 0
    expect(page.locator(".judged")).to_have_count(3)

    page.keyboard.press("ArrowDown")
    route = hold_label("2")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowUp")
    route.continue_()
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["flat", "no"])
    page.keyboard.type("y")
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["flat", "yes"])


def test_a_mark_that_is_retyped_while_it_is_being_saved_stays_as_typed(run, start, tab):
    page = tab()
    hold_label = open_holding_labels(page, start(run)[1])
    expect(page.locator(".question")).to_have_count(3)
    page.keyboard.type("3n")
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["rude", "no"])
    route = hold_label("8\n")
    page.keyboard.press("ArrowUp")
    page.keyboard.type("7")
    route.continue_()
    hint = page.locator("form.options small")
    expect(hint).to_contain_text("Still 8.")
    page.keyboard.type("5\n")
    expect(hint).to_have_text("0 to 100, then Enter")
    assert "75 of 100" in (run / "labels.csv").read_text("utf-8")


def test_a_mark_is_saved_as_it_reads_or_not_at_all(run, start, tab):
    page = tab(start(run)[1])
    expect(page.locator(".question")).to_have_count(3)
    page.keyboard.type("3n")
    box = page.locator("[name=mark]")
    for text in "", "101", "-5", "0,050", "7 5", "8o", "1e1", "7,5":
        box.fill(text)
        assert box.evaluate("box => box.checkValidity()") == (text == "7,5")
        box.press("Enter")
    expect(page.locator(".judged")).to_have_count(3)
    assert "7.5 of 100" in (run / "labels.csv").read_text("utf-8")
    box.fill("0.00001")
    with page.expect_response("**/label") as saved:
        box.press("Enter")
    assert saved.value.ok


def test_an_id_that_is_half_typed_when_a_label_is_saved_marks_nothing(run, start, tab):
    page = tab()
    hold_label = open_holding_labels(page, start(run)[1])
    expect(page.locator(".question")).to_have_count(3)
    route = hold_label("3")
    page.get_by_label("Open a sample").press("1")
    route.continue_()
    expect(page.locator("[aria-pressed=true] b")).to_have_text(["rude"])
    page.keyboard.type("12")
    assert page.get_by_label("Open a sample").input_value() == "112"
    expect(page.locator("[aria-current=true] h3")).to_have_text("true")


def test_a_label_that_differs_only_in_a_later_question_is_refused_too(run, start, tab):
    _, url = start(run)
    first, second = tab(url), tab(url)
    expect(second.locator(".question")).to_have_count(3)
    first.keyboard.type("1y")
    expect(first.locator("[aria-pressed=true]")).to_have_count(2)
    second.keyboard.type("1n")
    expect(second.get_by_role("dialog")).to_contain_text("labelled elsewhere")
    assert [row["label"] for _, row in read_records(run / "labels.csv")] == ["warm", "yes"]


def test_a_tab_of_an_earlier_run_labels_nothing(run, start, tab):
    process, url = start(run)
    page = tab(url)
    expect(page.locator(".question")).to_have_count(3)
    process.kill()
    process.wait()
    save(run, Scorer(run / "mine.yaml").score_many(row | {"output": "Another."} for row in SAMPLES))
    start(run, "--port", url.rstrip("/").rpartition(":")[2])
    page.keyboard.press("1")
    expect(page.get_by_role("dialog")).to_contain_text("restarted on another run")
    assert "warm" not in "".join(path.read_text("utf-8") for path in run.glob("labels.csv"))


def test_a_slip_is_undone_and_keys_work_from_a_number_box(judge, run, start, tab):
    save(run, Scorer(run / "mine.yaml").score_many(row | {"output": "Long.\n" * 300} for row in SAMPLES[:3]))
    page = tab(start(run, "--labeller", "ada")[1])
    expect(page.locator(".question")).to_have_count(3)
    page.keyboard.type("3")
    expect(page.locator("[aria-pressed=true]")).to_have_count(1)
    page.keyboard.type("u")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    page.get_by_label("Your note on kind").fill("It cares.")
    page.keyboard.type("\n1y")
    expect(page.locator("[name=mark]")).to_be_focused()
    page.keyboard.press("PageDown")
    assert page.locator("#texts").evaluate("texts => texts.scrollTop")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#position")).to_contain_text("2 of 3")
    row = next(row for _, row in read_records(run / "labels.csv"))
    assert (row["label"], row["note"], row["labeller"]) == ("warm", "It cares.", "ada")


@pytest.mark.parametrize("mark", [70, 75, 80, 20])
def test_one_rule_says_whether_a_number_agrees(run, mark):
    client = open_review(run)
    agrees = label(client, 0, kind=1, true_=1, detail=mark / 100).json()["questions"][2]["judged"]["agrees"]
    figures = {found["metric"]: found for found in client.get(f"{API}/progress").json()["figures"]}
    assert figures["quality.detail"]["rows"][0][1] == ("100%" if agrees else "0%")
    assert figures["quality.detail"]["rule"]


def test_a_penalty_is_named_and_takes_any_mark_that_the_judge_can_give(judge, tmp_path, start, tab):
    criteria = {"good": {"ask": "Good?", "max": 5}, "rude": {"ask": "Rude?", "weight": -1}}
    save(
        tmp_path, Scorer({"name": "a", "metrics": {"m": {"judge": {"criteria": criteria}}}}).score_many(PAIRS)
    )
    page = tab(start(tmp_path)[1])
    expect(page.locator(".question").nth(1)).to_contain_text("This is a penalty")
    page.locator("[name=mark]").fill("2.5")
    with page.expect_response("**/label"):
        page.keyboard.press("Enter")
    assert "2.5 of 5" in (tmp_path / "labels.csv").read_text("utf-8")


def test_each_metric_is_added_by_itself_to_the_file_that_the_user_chose(judge, tmp_path, start, tab):
    grader = "{judge: {show: [metadata.contexts], criteria: {%s: {ask: Supported}}}}"
    for name in ("backup.yaml", "mine.yaml"):
        (tmp_path / name).write_text(f"name: two\nmetrics:\n  a: {grader % 'x'}\n  b: {grader % 'y'}\n")
    row = {"output": "It sails at nine.", "contexts": ["It sails at eight."]}
    save(tmp_path, Scorer(tmp_path / "mine.yaml").score_many([row]))
    page = tab(start(tmp_path)[1])
    expect(page.locator(".question")).to_have_count(2)
    page.keyboard.type("nn")
    expect(page.locator(".judged")).to_have_count(2)
    page.keyboard.press("e")
    page.locator("#rubric-file").select_option(str(tmp_path / "mine.yaml"))
    page.get_by_role("button", name="Add to this file").click()
    expect(page.get_by_text("Added to")).to_have_count(1)
    mine, backup = (read_rubric(tmp_path / name).metrics for name in ("mine.yaml", "backup.yaml"))
    assert [len(found[name].judge.worked_examples) for found in (mine, backup) for name in "ab"] == [
        1,
        0,
        0,
        0,
    ]
    assert "It sails at eight." in (tmp_path / "mine.yaml").read_text()


def test_a_label_that_is_changed_after_an_undo_is_still_revised(run):
    client = open_review(run)
    label(client, 0, kind=1, true_=1, detail=1)
    for name, value, previous in [("detail", None, 1), ("kind", 0.5, 1)]:
        body = {"subject": f"quality.{name}", "value": value, "previous": previous}
        assert client.post(f"{API}/samples/0/label", json=body).is_success
    assert [row["revised"] for _, row in read_records(run / "labels.csv")] == ["yes", "", "yes"]


def test_each_attempt_is_reviewed_with_its_own_image_or_with_none(judge, tmp_path):
    rows = [Sample(id="q", output=f"A {name}.", images=[f"{name}.png"]) for name in ("boat", "tree", "moon")]
    access = ImageAccess(ROOT / "examples/images")
    save(tmp_path, Scorer({"name": "a", "metrics": {"m": GOOD}}, images=access).score_many(iter(rows)))
    client = open_review(tmp_path, images=RunImages(access, rows[:2]))
    boat, tree, moon = (client.get(f"{API}/samples/{index}/images") for index in range(3))
    seen = {request.graded: request.images for request in judge.requests}
    assert (boat.json(), tree.json(), moon.status_code) == (seen["A boat."], seen["A tree."], 422)


QUIZ = """\
format_version: 3
name: quiz
metrics:
  quality:
    judge:
      criteria:
        grade: {ask: Is it right, values: {right: 1, wrong: 0, declined: 0}}
"""


@pytest.fixture
def quiz(judge, tmp_path):
    """A run in which the judge finds every reply wrong, which has the same value as declined."""
    judge.default = verdict(grade="wrong")
    (tmp_path / "mine.yaml").write_text(QUIZ)
    save(tmp_path, Scorer(tmp_path / "mine.yaml").score_many(SAMPLES[3:6]))
    return tmp_path


def test_a_named_mark_is_saved_compared_and_taught_by_its_name(quiz):
    client = open_review(quiz)
    [question] = label(client, 0, grade="declined").json()["questions"]
    judged = question["judged"]
    assert (question["label"], judged["words"], judged["agrees"]) == ("declined", "wrong", False)
    assert label(client, 1, grade="wrong").json()["state"] == "agrees"
    assert label(client, 2, grade="unheard of").status_code == 422
    stale = {"subject": "quality.grade", "value": "right", "previous": "wrong"}
    assert client.post(f"{API}/samples/0/label", json=stale).status_code == 409
    assert calibrate(quiz)["quality.grade"].agreement == 0.5
    for use in ("example", "test"):
        client.post(f"{API}/samples/0/rubric", json={"subject": "quality.grade", "use": use})
    rubric = read_rubric(quiz / "mine.yaml")
    assert rubric.metrics["quality"].judge.worked_examples[0].marks == {"grade": "declined"}
    assert rubric.examples[0].expect == {"quality.grade": 0}


def test_a_label_that_gives_only_a_value_gets_no_name_that_it_may_not_mean(quiz):
    (quiz / "labels.csv").write_text("id,metric,label\n100,grade,no\n101,grade,yes\n")
    client = open_review(quiz)
    assert [client.get(f"{API}/samples/{at}").json()["questions"][0]["label"] for at in (0, 1)] == [
        0,
        "right",
    ]
    noted = {"subject": "quality.grade", "value": 0, "previous": 0, "note": "Hm."}
    assert client.post(f"{API}/samples/0/label", json=noted).json()["questions"][0]["label"] == 0


def test_the_pressed_one_of_two_marks_with_one_value_is_lit_and_undone(quiz, start, tab):
    page = tab(start(quiz)[1])
    expect(page.locator(".question")).to_have_count(1)
    for keys, name in [(["3"], "declined"), (["ArrowDown", "2"], "wrong"), (["u"], "declined")]:
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("[aria-pressed=true] b")).to_have_text([name])
        assert [row["label"] for _, row in read_records(quiz / "labels.csv")] == [name]


def test_an_own_prompt_takes_no_worked_example_and_is_given_no_question_of_ours(judge, tmp_path):
    judge.default = lambda request: "<tie>" if " or " in request.text else "<yes>"
    metrics = {
        "win": {"versus": {"prompt": {"user": "{{first}} or {{second}}", "mark": r"<(\w+)>"}}},
        "quality": {"judge": {"prompt": {"user": "{{output}}", "mark": r"<(\w+)>"}, "criteria": {"a": {}}}},
    }
    save(tmp_path, Scorer({"name": "own", "metrics": metrics}).score_many(PAIRS[:1]))
    body = {"subject": "win", "value": 1, "previous": None}
    pair, criterion = open_review(tmp_path).post(f"{API}/samples/0/label", json=body).json()["questions"]
    assert ("the prompt above" in pair["ask"], criterion["can_be_example"]) == (True, False)
