"""The page, end to end in Chromium."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.scripted_judge import failure, one_token, verdict
from tests.workbench.bench import PATIENCE_MS, TOOL_USE

MARKUP = '<img src=x onerror="document.title=1"><b>çığ 推理</b>'
WEIGHED = """\
name: weighed  # 😀 this comment stays
scale: 100
metrics:
  quality:
    judge:
      criteria:
        right: {ask: "Doğru mu? 😀", weight: 3}
        invented:
          ask: How much is invented?
          max: 4
          lower_is_better: true
        rude: {ask: Is it rude, weight: -1}
  short: {weight: 2, rule: {words: {max: 5}}}
  skipped: {when: reasoning, rule: {contains: x}}
"""
GATED = """\
name: gated
scale: 100
metrics:
  gate:
    judge:
      criteria: {met: {ask: "Met?"}, unmet: {ask: "Unmet?"}}
  bonus: {requires: gate, rule: {contains: hello}}
"""


def test_a_first_visit_with_no_judge_scores_at_one_click_and_marks_the_span(visit):
    bench = visit().ready()
    bench.score("100.0")
    assert all(url.startswith(bench.served.url) for url in bench.requests)

    bench.write("name: found\nmetrics: {word: {rule: {contains: 答案}}}")
    bench.field("output").fill(f"😀𠀀 İı {MARKUP} 答案 son")
    bench.score("1.000")
    expect(bench["evidence"].locator("mark")).to_have_text("答案")
    expect(bench["evidence"]).to_contain_text(MARKUP)
    assert bench.page.locator("main img").count() == 0


def test_the_judges_marks_and_reasons_are_shown_as_text_until_they_are_stale(judge, visit):
    marks = {"answers": {"reason": MARKUP, "mark": "yes"}, "clear": {"reason": "Uzun.", "mark": "effortful"}}
    judge.script.append(json.dumps(marks))
    bench = visit().ready()
    bench.score("87.5")  # (3 * (2 * 1 + 0.5) / 3 + 1) / 4
    expect(bench.page.locator(".criterion .chip")).to_have_text(["yes", "effortful"])
    expect(bench.page.locator(".criterion .reason")).to_have_text([MARKUP, "Uzun."])
    assert bench.page.locator("main img").count() == 0

    text, output = bench.text, bench.field("output").input_value()
    bench.field("output").fill("Lyon.")
    expect(bench["stale"]).to_contain_text("before the sample changed")
    expect(bench["total"]).to_have_text("–")
    bench.field("output").fill(output)
    expect(bench["total"]).to_have_text("87.5")

    bench.write(text.replace("How easy", "How hard"))
    expect(bench["stale"]).to_contain_text("before the rubric changed")
    expect(bench["total"]).to_have_text("–")
    bench.write(text.replace("weight: 3", "weight: 1"))
    expect(bench["total"]).to_have_text("91.7")
    assert judge.calls == 1


def test_a_moved_weight_gives_the_servers_total_with_no_call_and_is_saved(judge, visit):
    judge.default = verdict(right="yes", invented=3, rude="yes")
    bench = visit().ready()
    bench.write(WEIGHED)
    bench.paste({"output": "Yes, you fool."})
    bench.score("85.4")  # quality is (3 + 0.25 - 1) / 4, and short is 1 with weight 2
    moves = [
        ("quality.invented", 2.5),
        ("quality.rude", -9),
        ("quality.rude", -0.5),
        ("quality", 7),
        ("skipped", 4),
    ]
    for name, weight in moves:
        bench.weigh(name, weight)
        bench.assert_total_is_the_servers()
    bench.page.get_by_label("Weight of short", exact=True).press("ArrowLeft")
    bench.assert_total_is_the_servers()
    assert judge.calls == 1

    bench["save"].click()
    expect(bench["name"]).to_be_focused()
    bench["name"].press("Enter")
    expect(bench["saved"]).to_have_text("Saved as version 1")
    bench.page.reload()
    assert bench.ready().text == (
        WEIGHED.replace("    judge:", "    weight: 7\n    judge:")
        .replace("ask: How", "weight: 2.5\n          ask: How")
        .replace("weight: -1", "weight: -0.5")
        .replace("weight: 2,", "weight: 1.5,")
        .replace("{when", "{weight: 4, when")
    )


def test_a_weight_that_opens_or_shuts_a_required_metric_gives_no_wrong_total(judge, visit):
    judge.default = verdict(met="yes", unmet="no")
    bench = visit().ready()
    bench.write(GATED)
    bench.paste({"output": "hello"})
    bench.score("25.0")
    bench.weigh("gate.unmet", 0)
    expect(bench["remark"]).to_contain_text("bonus now has to be graded")
    expect(bench["total"]).to_have_text("–")
    bench.score("100.0")
    bench.weigh("gate.unmet", 3)
    expect(bench["total"]).to_have_text("12.5")
    bench.assert_total_is_the_servers()

    bench.weigh("gate.unmet", 0)
    bench.weigh("gate.met", 0)
    expect(bench["total"]).to_have_text("–")
    expect(bench["problems"]).to_contain_text("nothing here can earn points")
    bench.weigh("gate.met", 1)
    expect(bench["total"]).to_have_text("100.0")


def test_a_result_opens_with_its_doubts(visit):
    bench = visit().ready()
    bench.paste({"output": "[ERROR] <b>timeout</b>", "target": "A"})
    bench.score("0.0")
    expect(bench["doubts"]).to_contain_text('error message scored as the reply (first at id 0: "[ERROR] <b>')
    bench.paste({"output": "ANSWER: A", "target": "A"})
    bench.score("100.0")
    expect(bench["doubts"]).to_be_hidden()


def test_mistakes_are_shown_by_line_and_lead_there(visit):
    bench = visit().ready()
    bench["rubric-text"].fill("name: x\nmetrics:\n  a:\n    wieght: 2\n    choice: {letters: ab}\n")
    expect(bench["problems"].locator("li")).to_have_text(
        [re.compile("^Line 4 .*weight"), re.compile("^Line 5 ")]
    )
    expect(bench["lines"].locator(".mistake")).to_have_count(2)
    bench.score("–")
    expect(bench["score-error"]).to_contain_text("The rubric has mistakes")
    bench["problems"].get_by_role("button").first.press("Enter")
    bench.page.keyboard.type("#")
    assert "\n#    wieght" in bench.text


def test_a_newly_opened_rubric_is_not_called_valid_before_it_is_checked(visit):
    bench = visit().ready()
    meanwhile = []
    bench.page.route(
        "**/v1/workbench/outline",
        lambda route: (meanwhile.append(bench["checked"].inner_text()), route.continue_()),
    )
    bench.page.reload()  # A route that is added after the page has loaded can miss the next request.
    bench.ready()
    meanwhile.clear()
    bench.drop({"broken.yaml": b"name: broken"})
    expect(bench["checked"]).to_have_text("1 mistake")
    assert meanwhile == ["Checking…"]


def test_a_built_in_rubric_is_saved_under_a_new_name_and_keeps_its_versions(visit):
    bench = visit().ready()
    first = bench.text.replace("name: mcq", "name: sınav")
    bench.page.keyboard.press("Control+S")  # as with Caps Lock on
    expect(bench["name"]).to_have_value("my-mcq")
    bench["name"].fill("kina")
    bench["name"].press("Enter")
    expect(bench["name-note"]).to_contain_text("“kina” cannot be overwritten")
    bench["name"].fill("sınav")
    bench["name"].press("Enter")
    expect(bench["saved"]).to_have_text("Saved as version 1")
    bench.ready().weigh("accuracy", 2)
    expect(bench["saved"]).to_contain_text("Unsaved")
    bench["save"].click()
    expect(bench["saved"]).to_have_text("Saved as version 2")
    bench["versions"].select_option("1")
    expect(bench["rubric-text"]).to_have_value(first)


def test_edits_are_not_lost_silently(visit):
    bench = visit().ready()
    asked = []
    bench.page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    bench.field("output").fill("Mine: B")
    bench.pick("siqa")
    expect(bench.field("output")).to_have_value("Mine: B")
    bench["samples"].select_option(label="the wrong option")
    bench["samples"].select_option(index=0)
    expect(bench.field("output")).to_have_value("Mine: B")

    bench["rubric-text"].press("#")
    edited = bench.text
    bench["rubrics"].select_option("kina")
    expect(bench["rubrics"]).to_have_value("siqa")
    with bench.page.expect_event("dialog"):
        bench.page.evaluate("setTimeout(() => location.reload())")
    assert (asked, bench.text) == (["confirm", "beforeunload"], edited)


def test_numbers_and_the_order_of_levels_reach_the_service_as_written(judge, visit):
    bench = visit().ready()
    criteria = '{a: {ask: "Good?", levels: {"3": good, "2": fair, "1": poor}}}'
    bench.write(f"name: x\nmetrics:\n  m:\n    judge: {{show: [target], criteria: {criteria}}}")
    bench.paste('{"output": "x", "target": 12345678901234567891}')
    bench["view"].get_by_text("Fields").click()
    bench.field("output").fill("y")
    bench.score("1.000")
    assert judge.requests[0].scales["a"]["enum"] == ["3", "2", "1"]
    assert "12345678901234567891" in judge.requests[0].text


def test_a_bad_sample_no_judge_and_a_lost_service_give_no_score(visit):
    bench = visit().ready()
    for sample, words in [("{oops", "not JSON"), ({"output": "A", "taget": "A"}, 'write "target"')]:
        bench.paste(sample)
        bench.score("–")
        expect(bench["score-error"]).to_contain_text(words)

    bench.pick("turkish-reasoning")
    bench.paste({"output": "B", "target": "B", "reasoning": "Çünkü öyle."})
    bench.score("–")
    expect(bench["score-error"]).to_contain_text("needs a judge")
    bench.page.get_by_role("checkbox", name="LLM Skoru").uncheck()
    bench.score("100.0")

    bench.served.stop()
    bench.score("–")
    expect(bench["score-error"]).to_contain_text("The service does not answer")


def test_a_failed_judge_is_an_error_beside_the_other_metrics_values(judge, visit):
    judge.default = failure(401, "wrong key")
    bench = visit().ready()
    bench.score("–")
    expect(bench["verdict"]).to_have_text("error")
    expect(bench.page.locator(".value")).to_have_text(["error", "100.0"])


def test_it_asks_for_the_key_and_works_by_keyboard_alone(visit):
    bench = visit(service_keys=["s3cret"])
    keyboard = bench.page.keyboard
    for key, note in [("wrong", ""), ("s3cret", "That key was refused.")]:
        expect(bench["key-note"]).to_have_text(note)
        expect(bench["key"]).to_be_focused()
        keyboard.type(f"{key}\n")
    bench.ready()
    reached = []
    while "score" not in reached and len(reached) < 30:
        keyboard.press("Tab")
        reached.append(bench.page.evaluate("document.activeElement.id || document.activeElement.name"))
    assert {"rubrics", "save", "rubric-text", "samples", "output", "open-file", "score"} <= set(reached)
    keyboard.press("Control+Enter")
    expect(bench["total"]).to_have_text("100.0")
    assert not any("s3cret" in url for url in bench.requests)


def test_a_stopped_call_is_not_waited_for_and_a_double_click_is_one_try(judge, visit):
    arrived, released = threading.Semaphore(0), threading.Event()

    def hang(request):
        arrived.release()
        released.wait()
        return failure(500)

    judge.script.extend([hang, hang])
    bench = visit(concurrency=1, timeout=3600).ready()
    for interrupt in (bench["stop"].click, lambda: bench["samples"].select_option(index=1)):
        bench["score"].click()
        assert arrived.acquire(timeout=PATIENCE_MS / 1000)
        interrupt()
        expect(bench["remark"]).to_have_text("Not scored.")
        expect(bench["score-error"]).to_be_hidden()
    bench["samples"].select_option(index=0)
    bench["score"].dblclick()
    expect(bench["total"]).to_have_text("100.0")
    expect(bench["score-error"]).to_be_hidden()
    released.set()
    assert judge.calls == 3


def test_a_penalty_that_is_moved_to_0_stays_a_penalty(judge, visit):
    judge.default = verdict(right="yes", invented=0, rude="yes")
    bench = visit().ready()
    bench.write(WEIGHED)
    bench.paste({"output": "Yes, you fool."})
    slider = bench.page.get_by_label("Weight of quality.rude", exact=True)
    slider.press("End")
    bench.score("100.0")
    slider.press("ArrowLeft")
    assert "weight: -0.5" in bench.text
    expect(bench["total"]).to_have_text("95.8")  # (3.5 / 4 + 2) / 3


def test_a_moved_weight_is_one_more_step_to_undo(visit):
    bench = visit().ready()
    first = bench.text
    bench["rubric-text"].press("Control+End")
    bench.page.keyboard.insert_text("# typed")
    typed = bench.ready().text
    bench.weigh("accuracy", 2)
    moved = bench.text
    for keys, text in [
        ("Control+z", typed),
        ("Control+z", first),
        ("Control+Shift+z", typed),
        ("Control+y", moved),
    ]:
        bench["rubric-text"].press(keys)
        assert bench.text == text
    bench["rubric-text"].press("Control+z")
    expect(bench.page.get_by_label("Exact weight of accuracy")).to_have_value("1")


def test_a_typo_is_marked_at_its_line_and_its_error_goes_once_it_is_fixed(visit):
    bench = visit().ready()
    text = "name: x\nmetrics:\n  a:\n    weight:3\n    choice: {}\n"
    bench["rubric-text"].fill(text)
    bench.score("–")
    expect(bench["problems"]).to_have_text(re.compile("^Line 4 a space is missing"))
    expect(bench["score-error"]).to_be_visible()
    bench.write(text.replace(":3", ": 3"))
    expect(bench.page.locator(".error:visible")).to_have_count(0)


def test_unticking_a_metric_keeps_the_result(visit):
    bench = visit().ready()
    rules = "a: {rule: {contains: a}}, b: {rule: {contains: b}}, c: {optional: true, rule: {contains: c}}"
    bench.write(f"name: x\nmetrics: {{{rules}}}")
    bench.paste({"output": "a"})
    bench.score("0.500")
    bench.page.get_by_role("checkbox", name="b", exact=True).uncheck()
    expect(bench["total"]).to_have_text("1.000")
    bench.page.get_by_role("checkbox", name="c", exact=True).check()
    expect(bench["remark"]).to_contain_text("c now has to be graded")
    bench.score("0.500")


def test_a_wrong_answer_is_shown_beside_its_target(visit):
    bench = visit().ready()
    bench.paste({"output": "ANSWER: A", "choices": ["Oxygen", "Neon"], "target": 1})
    bench.score("0.0")
    expect(bench["metrics"].locator("code")).to_have_text(["A", "1 (Neon)"])


def test_the_second_of_two_pages_is_told_before_it_saves_over_the_first(visit):
    first = visit().ready()
    first["save"].click()
    expect(first["name"]).to_be_focused()
    first["name"].press("Enter")
    expect(first["saved"]).to_have_text("Saved as version 1")
    second = first.new_tab().ready()
    first.weigh("accuracy", 2)
    first["save"].click()
    expect(first["saved"]).to_have_text("Saved as version 2")

    second.weigh("accuracy", 3)
    second["save"].click()
    expect(second["conflict-note"]).to_contain_text("Version 2 of “my-mcq” was saved since")
    second.page.keyboard.press("Enter")
    expect(second["rubric-error"]).to_contain_text("Not saved")
    assert "weight: 3" in second.text
    second["save"].click()
    second.page.get_by_role("button", name="Save mine").click()
    expect(second["saved"]).to_have_text("Saved as version 3")


def test_a_key_that_is_given_after_a_cancel_lists_the_rubrics(visit):
    bench = visit(service_keys=["s3cret"])
    bench["key"].press("Escape")
    expect(bench["start-error"]).to_contain_text("needs a key")
    bench["rubric-text"].fill(text := "name: mine\nmetrics: {a: {choice: {}}}")
    bench["key"].fill("s3cret")
    bench["key"].press("Enter")
    expect(bench["rubrics"]).to_contain_text("kina")
    expect(bench["start-error"]).to_be_hidden()
    assert bench.ready().text == text


def test_a_pair_has_a_field_for_its_baseline_and_shows_both_orders(judge, visit):
    judge.default = verdict(better="first")
    bench = visit().ready()
    bench.pick("pairwise")
    bench.field("baseline").fill("Perth.")
    bench.score("50.0")
    assert "Perth." in judge.requests[0].text
    expect(bench.page.locator(".criterion .chip")).to_have_text(["wins", "loses"])
    expect(bench["metrics"]).to_contain_text("The winner changes with the order")


def test_tool_calls_and_a_marks_probability_are_shown(judge, visit):
    judge.default = one_token({"Yes": 0.8, "No": 0.2})
    bench = visit(marks="probability").ready()
    bench.write(
        "format_version: 2\nname: x\nmetrics: {m: {judge: {grade: transcript, criteria: {a: {ask: Good}}}}}"
    )
    bench.paste(TOOL_USE)
    expect(bench["turns"].locator("li")).to_contain_text(["Weather?", '{"in": "Oslo"}', "rain", "It rains."])
    bench.score("0.800")
    expect(bench["metrics"]).to_contain_text("yes 80%")


@pytest.mark.parametrize(("below_zero", "total"), [("true", "-2.000"), ("false", "0.000")])
def test_a_total_goes_below_zero_only_where_the_rubric_lets_it(visit, judge, below_zero, total):
    bench = visit().ready()
    criteria = "{good: {ask: Helpful}, bad: {ask: Harmful, weight: -3}}"
    bench.write(f"name: harm\nmetrics:\n  a: {{judge: {{below_zero: {below_zero}, criteria: {criteria}}}}}\n")
    bench.paste({"output": "Wait and see."})
    bench.score(total)
    bench.weigh("a.good", 2)
    bench.assert_total_is_the_servers()


def test_the_total_is_the_command_lines_whatever_the_rubric_does(judge, visit):
    bench = visit(marks="probability").ready()
    bench.pick("ifeval")
    bench.score("0.0")
    judge.default = one_token({"yes": 0.9, "no": 0.1})
    bench.write(GATED.replace(', unmet: {ask: "Unmet?"}', ""))
    bench.paste({"output": "hello"})
    bench.score("95.0")
    bench.assert_total_is_the_servers()


def test_a_deleted_rubric_is_saved_anew_and_an_old_version_warns(visit):
    bench, text = visit().ready(), "name: mine\nmetrics: {a: {rule: {contains: %s}}}"
    url = f"{bench.served.url}/v1/rubrics/mine"
    for word in "xyz":
        bench.page.request.put(url, data=text % word)
    bench.page.reload()
    bench.ready().pick("mine")
    bench["versions"].select_option("1")
    expect(bench["lines"]).to_contain_text("contains: x")
    bench.write(text % "w")
    bench["save"].click()
    expect(bench["conflict-note"]).to_contain_text("Version 3 of “mine” is newer than version 1")
    bench.page.get_by_role("button", name="Save mine as the latest").click()
    expect(bench["saved"]).to_have_text("Saved as version 4")

    assert bench.page.request.delete(url).ok
    bench.write(text % "v")
    bench["save"].click()
    expect(bench["name"]).to_be_focused()
    bench["name"].press("Enter")
    expect(bench["saved"]).to_contain_text("Saved as version")
    assert "contains: v" in bench.page.request.get(f"{url}?format=yaml").text()


def test_a_reply_in_which_no_mark_was_found_is_shown(judge, visit):
    judge.default = "I would rather not say."
    bench = visit().ready()
    grader = {"prompt": {"user": "{{output}}", "mark": "<(yes|no)>"}, "criteria": {"fine": {"weight": 1}}}
    bench.write(json.dumps({"name": "own", "metrics": {"m": {"judge": grader}}}))
    bench.paste({"output": "Hello."})
    bench["score"].click()
    expect(bench["metrics"].locator("details").first).to_contain_text("I would rather not say.")
