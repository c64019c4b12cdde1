"""Files that are dropped on the page, in Chromium."""

import gzip
import json

import pytest
from playwright.sync_api import expect

from tests.conftest import ROOT

DATASET = b"id,problem,solution,answer\n1,1+1?,One and one are 2,2\n2,2+2?,Two and two are 4,4\n"


def examples(*names):
    return {name.split("/")[-1]: (ROOT / "examples" / name).read_bytes() for name in names}


def expect_roles(bench, *roles):
    expect(bench["roles"].locator("li")).to_have_text([f"{role}×" for role in roles])


def test_dropped_files_are_read_as_the_command_line_reads_them(visit):
    bench = visit().ready()
    rows = b'{"output": "ANSWER: B", "target": "B"}\n{broken\n{"output": "A", "target": "B"}\n'
    bench.drop({"run.jsonl.gz": gzip.compress(rows)})
    expect(bench["file-notes"]).to_contain_text("run.jsonl.gz: 3 samples")
    bench.score("100.0")
    bench["samples"].select_option(index=1)
    bench.score("–")
    expect(bench["score-error"]).to_contain_text("run.jsonl.gz:2: the row is not valid JSON")

    bench.pick("kina")
    bench.drop(examples("kina-dataset.json", "kina-results.jsonl"))
    expect(bench["file-notes"]).to_contain_text("kina-results.jsonl with the dataset kina-dataset.json: 40")
    expect(bench.field("target")).not_to_be_empty()

    bench.drop({"paper.pdf": b"%PDF-1.7\0\0\0\0"})
    expect(bench["file-error"]).to_contain_text("paper.pdf")
    bench.drop({"mine.json": b'{"name": "mine",\r\n "metrics": {"a": {"rule": {"contains": "x"}}}}'})
    bench.weigh("a", 2)
    assert json.loads(bench.text)["metrics"]["a"]["weight"] == 2


@pytest.mark.parametrize("column", ["output", "answer"])
def test_outputs_and_their_dataset_take_their_roles_in_any_order(visit, column):
    bench = visit().ready()
    bench.pick("math")
    dataset, outputs = {"data.csv": DATASET}, {"run.csv": f"id,{column}\n1,7\n2,7\n".encode()}
    for drops in ([dataset | outputs], [outputs | dataset], [outputs, dataset], [dataset, outputs]):
        for files in drops:
            bench.drop(files)
        expect_roles(bench, "Outputs: run.csv", "Dataset: data.csv")
        bench.score("0.0")
        bench["close-files"].click()
        expect_roles(bench)


def test_a_pair_that_fails_keeps_its_roles_until_they_are_swapped(visit):
    bench = visit().ready()
    bench.drop({"data.csv": DATASET, "run.csv": b"id,output\n8,7\n9,7\n"})
    expect(bench["file-error"]).to_contain_text("no id in run.csv")
    expect_roles(bench, "Outputs: run.csv", "Dataset: data.csv")
    bench.score("–")
    expect(bench["score-error"]).to_contain_text("could not be read")
    bench["swap-files"].click()
    expect_roles(bench, "Outputs: data.csv", "Dataset: run.csv")


def test_a_mapping_is_picked_from_the_files_columns_and_goes_with_the_file(visit):
    bench = visit().ready()
    bench.drop({"a.jsonl": b'{"draft": "A", "final": {"words": "C"}, "target": "B"}'})
    expect(bench["file-error"]).to_contain_text("name it with “Reading options” (output)")
    picker = bench.page.get_by_label("Outputs: column for output")
    expect(picker.locator("option")).to_have_text(["automatic", "draft", "final", "target", "final.words"])
    picker.select_option("draft")
    picker.press("Control+Enter")  # The rubric's example would score 100.
    expect(bench["total"]).to_have_text("0.0")

    bench["close-files"].click()
    bench.drop({"b.jsonl": b'{"draft": "A", "output": "B", "target": "B"}'})
    expect(bench["file-notes"]).to_contain_text("b.jsonl: 1 sample")
    bench.score("100.0")


def test_an_option_that_is_still_being_typed_is_used_to_score(visit):
    bench = visit().ready()
    bench.drop({"run.csv": "output,target\nçığ: A,B\n".encode("cp1254")})
    bench.page.get_by_text("Reading options").click()
    bench.page.get_by_label("Encoding").fill("cp1252")
    bench.page.keyboard.press("Control+Enter")
    expect(bench["total"]).to_have_text("0.0")
    expect(bench.field("output")).to_have_value("çýð: A")


def test_a_mia_sample_shows_its_components_and_is_judged_with_its_dropped_image(judge, visit):
    bench = visit().ready()
    bench.pick("mia-bench")
    bench.drop(examples("mia-responses.jsonl"))
    bench.drop(examples("mia-dataset.json"))
    criteria = bench.page.locator(".criterion .head")
    expect(criteria).to_contain_text(["Describe the building weight 6", "in exactly two sentences weight 4"])
    expect(bench["fields"]).to_contain_text("images/house.png")
    bench.score("–")
    expect(bench["score-error"]).to_contain_text("drop its file on this page")

    bench.drop_folder(ROOT / "examples/images")
    expect(bench["fields"].locator("img")).to_have_count(1)
    assert bench["fields"].locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)")
    bench.score("100.0")
    [sent] = judge.requests[0].images
    expect(bench["evidence"].locator("img")).to_have_attribute("src", sent)
    expect(bench["evidence"]).not_to_contain_text("do not store")


def test_a_rubric_that_shows_no_image_ignores_images(visit):
    bench = visit().ready()
    bench.paste({"output": "B", "target": "B", "images": ["nowhere/cat.png"]})
    bench.score("100.0")
    expect(bench["images-option"]).to_be_hidden()


def test_a_chat_may_end_with_any_turn_once_the_rubric_grades_transcripts(visit, judge):
    turns = [("user", "Book it."), ("assistant", "Done."), ("user", "Thanks, that is all.")]
    chat = {"messages": [{"role": role, "content": text} for role, text in turns]}
    bench = visit().ready()
    bench.drop({"chat.jsonl": json.dumps(chat).encode()})
    expect(bench["file-notes"]).to_contain_text("chat.jsonl: 1 sample")
    bench.write("name: agent\nmetrics: {done: {judge: {grade: transcript, criteria: {a: {ask: Solved}}}}}")
    bench.score("1.000")
    assert "Thanks, that is all." in judge.requests[-1].text


@pytest.mark.parametrize("column", ["answer", "said"])
def test_a_second_file_that_could_be_outputs_is_asked_about(visit, column):
    bench = visit().ready()
    bench.drop({"a.csv": b"id,question,output,target\n1,Which?,A,A\n"})
    expect_roles(bench, "Outputs: a.csv")
    bench.drop({"b.csv": f"id,question,{column},target\n1,Which?,B,A\n".encode()})
    bench.page.get_by_role("button", name="Other outputs").click()
    expect_roles(bench, "Outputs: b.csv")
