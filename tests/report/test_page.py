import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service import Scorer
from judge_service.report import summarize, tags
from judge_service.result import Grouping
from judge_service.web import card_store
from judge_service.web.card import output_pieces
from judge_service.web.report_page import RunCards, report_page
from tests.report.made import BOTH, ERROR, judged, read, result, results, save
from tests.scripted_judge import verdict

MARKUP = "'\"></dd><script>document.title='ran'</script><img src=x>{{ 7*7 }}"


@given(st.text(max_size=30), st.integers(0, 40), st.integers(0, 40))
def test_the_pieces_are_the_output_with_its_span_marked(text, start, length):
    pieces = output_pieces(result(0, read(1, span=(start, start + length)), sample={"output": text}))
    assert "".join(pieces) == text
    assert "".join(pieces[1::2]) == text[start : start + length]


def test_spans_that_overlap_are_marked_as_one():
    both = read(1, span=(2, 5)), read(1, span=(4, 7))
    assert output_pieces(result(0, *both, setup=BOTH, sample={"output": "0123456789"})) == [
        "01",
        "23456",
        "789",
    ]


def test_a_page_of_no_results_is_still_written(tmp_path):
    report_page(summarize([]), RunCards().store).write(tmp_path / "page.html")
    assert "0 of 0 samples" in (tmp_path / "page.html").read_text("utf-8")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH, or its path in CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def tab(browser):
    faults = []
    with browser.new_page() as tab:
        tab.on("pageerror", lambda error: faults.append(str(error)))
        yield tab
    assert faults == []


@pytest.fixture
def open_report(tab, command, tmp_path):
    def open_(run):
        command("report", save(tmp_path / "results.jsonl", run), "--html", tmp_path / "page.html")
        tab.goto((tmp_path / "page.html").as_uri())

    return open_


def settled(tab):
    tab.wait_for_selector("#list[aria-busy=false]", state="attached")
    return tab


def shown(tab):
    settled(tab)
    return tab.locator(".sample:visible .id").all_text_contents()


def open_all(tab):
    for summary in settled(tab).locator(".sample:not([open]) > summary").element_handles():
        summary.click()


def test_the_page_filters_highlights_and_keeps_text_as_text(tab, tmp_path):
    marks = judged(1, tone={"value": 1, "reason": MARKUP})
    run = [
        result(
            0,
            read(1, span=(4, 9)),
            marks,
            setup=BOTH,
            sample={"output": "😀😀三 Cevap İzmir", "category": "a  b"},
        ),
        result(MARKUP, read(0, MARKUP), marks, setup=BOTH, sample={"output": MARKUP, "category": MARKUP}),
        result(2, 1, ERROR, setup=BOTH, sample={"category": "a  b"}),
    ]
    cards, requests = RunCards(), []
    for each in run:
        cards.add(each)
    report_page(summarize(run), cards.store).write(tmp_path / "page.html")
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto((tmp_path / "page.html").as_uri())
    open_all(tab)

    fetched = [url for url in requests if not url.startswith("blob:")]
    assert (len(fetched), tab.title(), tab.locator("img").count()) == (1, "test: 0.833", 0)
    assert tab.locator("mark").all_text_contents() == ["Cevap"]
    assert MARKUP in tab.locator(".marks p").all_text_contents()
    tab.select_option("select.group", MARKUP)
    assert shown(tab) == [MARKUP]
    tab.select_option("select.group", "a b")
    assert shown(tab) == ["0", "2"]
    tab.fill("#search", "izmir")
    assert shown(tab) == ["0"]
    tab.fill("#search", "")
    tab.select_option("#kind", "error")
    assert shown(tab) == ["2"]


def test_the_page_opens_with_its_doubts(tab, open_report):
    open_report(results([read(0, None)] * 3, sample={"output": MARKUP, "category": "x"}))
    assert "3 of 3 samples gave no answer" in tab.locator("main > section").first.inner_text()
    tab.get_by_role("link", name="Show them").click()
    assert (shown(tab), tab.locator("img").count()) == (["0", "1", "2"], 0)


def test_a_level_is_shown_by_its_name_unless_the_mark_lies_between_two(tab, open_report):
    scale = {"max": 4, "weight": 1, "levels": ["5", "4", "3", "2", "1"]}
    marks = judged(0.5, a=scale | {"value": 0.75}, b=scale | {"value": 0}, c=scale | {"value": 0.625})
    open_report([result(1, marks)])
    open_all(tab)
    assert tab.locator(".marks .mean").all_text_contents() == ["4", "1", "2.5 / 4"]


def test_filters_still_apply_after_going_back(tab, open_report):
    open_report([result(f"q{n}", n % 2, sample={"category": "xy"[n // 2]}) for n in range(4)])
    tab.select_option("#kind", "wrong")
    tab.select_option("select.group", "y")
    tab.fill("#search", "q")
    tab.goto("about:blank")
    tab.go_back()
    assert (shown(tab), tab.input_value("#kind"), tab.input_value("#search")) == (["q2"], '"kind:wrong"', "q")


def test_every_sample_of_a_large_run_is_found_and_each_group_leads_to_its_own(tab, open_report):
    size = 3000
    rare = [result(MARKUP + str(n), 0, sample={"category": f"rare {n}"}) for n in range(10)]
    open_report([*results([0] * size, sample={"category": "common"}), *rare])
    for id in map(str, range(1, size, 299)):
        tab.fill("#search", id)
        first = settled(tab).locator(".sample").first
        assert (first.locator(".id").inner_text(), first.locator(".mean").first.inner_text()) == (id, "0.000")
    for n in range(10):
        tab.get_by_role("link", name=f"rare {n}").click()
        assert shown(tab) == [MARKUP + str(n)]
    assert tab.locator("#shown").inner_text() == "1 of 3,010"


OVERFLOWING = """() => [...document.querySelectorAll("html, section, .scroll, .id")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.className || each.tagName)"""
LONG_ID = "https://images.example.org/collections/photographs/2024/large/{}/original_image_file.jpg"


def long_run(*values):
    marks = judged(1, tone={"value": 1, "reason": "x" * 300})
    sample = {"category": "a_very_long_name_" * 6, "output": MARKUP * 4}
    return [
        result(LONG_ID.format(n), value, marks, setup=BOTH, sample=sample) for n, value in enumerate(values)
    ]


@pytest.mark.parametrize("width", [320, 700, 1280])
def test_long_ids_are_shown_whole_and_nothing_scrolls_sideways(tab, open_report, width):
    tab.set_viewport_size({"width": width, "height": 700})
    open_report(long_run(1, 0, ERROR))
    tab.locator(".sample summary").first.click()
    assert (shown(tab), tab.evaluate(OVERFLOWING)) == ([LONG_ID.format(n) for n in range(3)], [])


def test_a_comparison_shows_changed_samples_side_by_side(tab, command, tmp_path):
    runs = save(tmp_path / "old.jsonl", long_run(1, 1, 0)), save(tmp_path / "new.jsonl", long_run(1, 0, 1))
    command("compare", *runs, "--html", tmp_path / "page.html")
    tab.goto((tmp_path / "page.html").as_uri())
    assert (shown(tab), tab.locator("img").count()) == ([LONG_ID.format(1), LONG_ID.format(2)], 0)
    old, new = (side.bounding_box() for side in tab.locator(".sample[open] .sides > div").all())
    assert old["y"] == new["y"] and old["x"] + old["width"] < new["x"]
    tab.set_viewport_size({"width": 320, "height": 700})
    assert tab.evaluate(OVERFLOWING) == []


def test_a_card_holds_a_long_transcript_whole_with_its_tool_calls_and_passages(tab, open_report):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
    turns = [
        {"role": "assistant", "content": "x" * 5000 + "MIDDLE" + "x" * 5000, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Refund issued"},
        {"role": "assistant", "content": "Done."},
    ]
    passages = ["y" * 9000 + " lighthouse " + "y" * 9000]
    scored = result(1, 1, sample={"output": turns, "contexts": passages}).model_copy(update={"images": 1})
    open_report([scored, result(2, 1)])
    tab.fill("#search", "lighthouse")
    open_all(tab)
    text = tab.locator(".sample[open]").text_content()
    assert all(part in text for part in ("MIDDLE", "refund", "Refund issued", passages[0], "had 1 image"))
    assert (tab.inner_text("#shown"), tab.locator(".folded").count()) == ("1 of 2", 2)


def test_a_search_counts_every_sample(tab, open_report):
    open_report(results([1] * 1500, sample={"output": "z" * 300 + " harbour"}))
    tab.fill("#search", "harbour")
    assert settled(tab).inner_text("#shown") == "1,500 of 1,500"


def test_a_run_too_large_for_one_file_says_how_to_serve_it(tab, open_report, monkeypatch):
    monkeypatch.setattr(card_store, "MAX_EMBEDDED_CHARACTERS", 5000)
    open_report(results([1] * 100))
    assert "judge-service report RESULTS --serve" in tab.inner_text(".partial")
    assert 0 < len(shown(tab)) < 50


def test_a_served_page_finds_and_opens_every_sample(tab, tmp_path):
    run = [result(n, n % 2, sample={"output": f"İzmir {n}", "category": "xy"[n > 97]}) for n in range(100)]
    words = [sys.executable, "-m", "judge_service", "report", save(tmp_path / "run.jsonl", run), "--serve"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            tab.goto(next(line for line in server.stdout if line.startswith("Open ")).split()[1])
            tab.fill("#search", "izmir 9")
            assert settled(tab).inner_text("#shown") == "11 of 100"
            tab.get_by_role("link", name="y", exact=True).click()
            assert shown(tab) == ["98", "99"]
        finally:
            server.kill()


def test_a_comparison_lists_the_largest_changes_first_and_errors_apart(tab, command, tmp_path):
    def run(values):
        return [result(n, value, sample={"category": f"group {n}"}) for n, value in enumerate(values)]

    old, new = run([0.5] * 603), run([ERROR, *[0.4] * 600, 1, 0.2])
    files = save(tmp_path / "old.jsonl", old), save(tmp_path / "new.jsonl", new)
    command("compare", *files, "--html", tmp_path / "page.html")
    tab.goto((tmp_path / "page.html").as_uri())
    assert shown(tab)[:3] == ["601", "602", "1"]
    tab.get_by_role("link", name="group 600", exact=True).click()
    assert shown(tab) == ["600"]
    tab.select_option("select.group", "")
    tab.select_option("#kind", "error")
    assert (shown(tab), tab.inner_text("#list > h3")) == (["0"], "Samples that have a score in only one run")


def cards_of(run, *tags, group_by=()):
    cards = RunCards(group_by)
    for each in run:
        cards.add(each)
    return cards.store.search("", tags, 100)["cards"]


def test_a_panels_named_marks_are_counted_and_shown_by_each_verdict(judge):
    names = ["correct", "incorrect", "not_attempted"]

    def answer(request):
        """The second judge gives the next name on the first three samples."""
        at = int(re.search(r"land (\d)", request.text)[1])
        return verdict(correct=names[(at + (request.body["model"] == "two" and at < 3)) % 3])

    judge.default = answer
    samples = [
        {"id": n, "input": f"Capital of land {n}?", "output": "Oslo", "target": "Oslo"} for n in range(6)
    ]
    run = Scorer("simpleqa", judge=["openai/one", "openai/two"]).score_many(samples)
    metric = summarize(run).metrics["correct"]
    assert json.dumps(metric.criteria["correct"].levels) == json.dumps(dict.fromkeys(names, 2))
    assert (metric.mean, metric.disagreement.split) == (pytest.approx(2 / 6), 3)
    assert list(summarize(run[:1]).metrics["correct"].criteria["correct"].levels.values()) == [0.5, 0.5, 0]
    cards = cards_of(run, tags.level("correct", "correct", "not_attempted"))
    assert [(line["mark"], line["note"]) for card in cards for line in card["parts"][0]["marks"]] == [
        ("0 / 1", "verdicts: incorrect, not_attempted"),
        ("0.5 / 1", "verdicts: not_attempted, correct"),
        ("not_attempted", "verdicts: not_attempted, not_attempted"),
    ]


def test_a_pairs_card_says_how_the_output_fared_in_each_order(judge):
    judge.default = verdict(better="first")
    [card] = cards_of(Scorer("pairwise").score_many([{"output": "Yes.", "baseline": "No."}]))
    assert [(line["mark"], line["ask"]) for line in card["parts"][0]["marks"]] == [
        ("wins", "With the output as Reply 1"),
        ("loses", "With the output as Reply 2"),
    ]


@pytest.mark.parametrize(
    ("field", "tag"),
    [("kind", tags.kind("right")), ("doubt", tags.doubt("right")), ("run", tags.run("right"))],
)
def test_a_group_is_not_taken_for_a_tag_of_our_own(field, tag):
    run = [result(0, 0, sample={field: "right"}), result(1, 1, sample={field: "other"})]
    group_by = [Grouping(field=field)]
    assert [card["id"] for card in cards_of(run, tags.group(field, "right"), group_by=group_by)] == ["0"]
    assert "0" not in [card["id"] for card in cards_of(run, tag, group_by=group_by)]
