import base64
import json
from pathlib import Path

import pytest

from judge_service import Scorer
from judge_service.rubric import read_rubric
from judge_service.rubric.catalog import BUILT_IN
from tests.scripted_judge import failure, share_of_top

TONE = "examples/rubrics/support-tone.yaml"
SAMPLE = {"input": "Kargom nerede?", "output": "Sorry that it is late; it will reach you tomorrow."}
FALLBACK = "name: a\nmetrics: {m: {choice: {fallback: judge}}}\n"
THIRDS = """\
name: a
metrics:
  short: {rule: {words: {max: 2}}, weight: 2}
  polite: {rule: {contains: please}}
  titled: {rule: {grade: metadata.title, contains: x}, when: metadata.title}
examples:
  - {sample: {output: go}, expect: %s}
"""


def test_a_new_rubric_is_valid_and_passes_its_examples(rubric, tmp_path, judge):
    path = tmp_path / "my tone.yaml"
    assert [rubric(command, path).code for command in ("new", "check", "test")] == [0, 0, 0]
    assert read_rubric(path).name == "my-tone"


@pytest.mark.parametrize("source", sorted(BUILT_IN.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_copy_scores_as_its_source_and_keeps_its_comments(rubric, tmp_path, source):
    path = tmp_path / "2024.yaml"
    assert rubric("new", path, "--from", source.stem).code == 0
    assert (read_rubric(path).name, read_rubric(path).hash) == ("2024", read_rubric(source).hash)
    assert set(source.read_text("utf-8").splitlines()) - set(path.read_text("utf-8").splitlines()) == {
        f"name: {source.stem.partition('@')[0]}"
    }


def test_new_never_overwrites(rubric, write):
    path = write("precious")
    done = rubric("new", path)
    assert (done.code, path.read_text(), "exists already" in done.err) == (2, "precious", True)


def test_check_prints_file_and_line_and_exits_1(rubric, write):
    path = write(FALLBACK + "scael: 5\n")
    done = rubric("check", path, TONE)
    assert done.code == 1
    assert done.out.splitlines() == [
        f'{path}:3: unknown key "scael"; did you mean "scale"?',
        f"{TONE}: valid; 3 metrics, 3 examples",
    ]
    assert rubric("check", "absent.yaml").code == 2


def test_list_shows_a_broken_rubric_beside_the_rest(rubric, write, monkeypatch):
    monkeypatch.setenv("JUDGE_RUBRICS", str(write("name: mine").parent))
    rows = {line.split()[0]: line for line in rubric("list").out.splitlines()}
    assert "cannot be used" in rows["mine"]
    assert rows["mia-bench"].split()[1:3] == ["built-in", "yes"]


def test_show_explains_the_sample_and_the_metrics(rubric):
    shown = rubric("show", TONE).out
    assert "tone (weight 4, 0 unless no_secrets is 1)" in shown
    assert "blames (yes / no, penalty 2)" in shown
    assert "warmth (warm = 1 / neutral = 0.5 / cold = 0, weight 2)" in shown
    assert "output: the model's reply" in shown


@pytest.mark.parametrize("split", [False, True])
def test_show_prompt_prints_what_the_judge_is_sent(rubric, judge, monkeypatch, split):
    image = base64.b64encode(Path("examples/images/moon.png").read_bytes()).decode()
    sample = {"output": "A moon.", "images": [f"data:image/png;base64,{image}"]}
    sample |= {"components": ["Name it.", "Be brief."], "component_weight": [6, 4]}
    Scorer("mia-bench", split=split).score(sample)
    sent = [
        {"messages": each.body["messages"], "schema": each.body["response_format"]["json_schema"]["schema"]}
        for each in judge.requests
    ]
    for unset in (False, True):
        if unset:
            monkeypatch.delenv("JUDGE_MODEL")
        flag = "--split" if split else "--no-split"
        shown = json.loads(rubric("show", "mia-bench", "--prompt", json.dumps(sample), "--json", flag).out)
        assert sorted(shown, key=str) == sorted(sent, key=str)
    assert judge.calls == 1 + split


@pytest.mark.parametrize("indent", [None, 2])
def test_show_prompt_takes_a_file(rubric, write, home, indent):
    done = rubric("show", TONE, "--prompt", write(json.dumps(SAMPLE, indent=indent), "sample.json"))
    assert done.out == rubric("show", TONE, "--prompt", json.dumps(SAMPLE)).out
    assert SAMPLE["output"] in done.out
    assert not home.exists()


def test_show_prompt_shows_a_fallback_only_if_the_rules_hand_over(rubric, write):
    path = write(FALLBACK)
    read = rubric("show", path, "--prompt", '{"output": "ANSWER: B", "target": "B"}')
    unread = rubric("show", path, "--prompt", '{"output": "The noble one.", "target": "B"}')
    assert (read.out, "sends nothing to a judge" in read.err) == ("", True)
    assert "The noble one." in unread.out


@pytest.mark.parametrize(
    ("sample", "hint"), [("{oops", "not JSON"), ('{"output": "x"}', "metadata.contexts")]
)
def test_show_prompt_refuses_a_bad_sample(rubric, sample, hint):
    done = rubric("show", "examples/rubrics/grounded-answer.yaml", "--prompt", sample)
    assert (done.code, hint in done.err) == (2, True)


@pytest.mark.parametrize("name", ["kina", "siqa", "mcq", "math"])
def test_the_rubrics_without_a_judge_pass_their_examples(rubric, name):
    assert rubric("test", name).code == 0


@pytest.mark.parametrize(
    ("expect", "code"),
    [
        ("{score: 0.67, short: 1, polite: 0, titled: null}", 0),
        ("{score: [0.6, 0.7]}", 0),
        ("{score: 0.66}", 1),
        ("{score: [0.7, 1]}", 1),
        ("{titled: 0}", 1),
        ("{polite: null}", 1),
    ],
)
def test_an_example_expects_a_value_a_range_or_a_skip(rubric, write, expect, code):
    assert rubric("test", write(THIRDS % expect)).code == code


def test_a_miss_shows_what_was_got_and_why(rubric, judge):
    done = rubric("test", TONE)  # this judge says yes to everything, blame included
    assert done.code == 1
    assert "tone.blames: expected 0, got 1\n          scripted yes" in done.out


def test_a_missed_score_shows_each_metrics_value_and_reason(rubric, write):
    lines = rubric("test", write(THIRDS % "{score: 1}")).out.splitlines()
    assert [line.strip() for line in lines[1:7]] == [
        "score: expected 1, got 0.6667",
        "short 1",
        "1 word",
        "polite 0",
        '"please" does not occur',
        "titled skipped",
    ]


def test_with_no_judge_it_says_how_to_go_on(rubric):
    done = rubric("test", TONE)
    assert (done.code, "JUDGE_MODEL" in done.err, "--metrics no_secrets,brief" in done.err) == (2, True, True)
    done = rubric("test", TONE, "--metrics", "no_secrets,brief", "--json")
    assert "leave out --metrics" in done.err
    statuses = {each["key"]: each["status"] for each in json.loads(done.out)}
    assert (done.code, statuses["brief"], statuses["tone"], statuses["score"]) == (
        0,
        "met",
        "not_run",
        "not_run",
    )


def test_what_only_a_judge_can_decide_is_undecided_without_one(rubric):
    done = rubric("test", "general365")
    assert (done.code, "ERROR" in done.out, "0 missed, 2 undecided" in done.out) == (3, False, True)
    assert (done.err.count("JUDGE_MODEL"), "give --metrics reasoning" in done.err) == (1, True)


def test_a_judge_that_fails_is_no_miss(rubric, judge):
    judge.default = failure(401)
    done = rubric("test", TONE)
    assert (done.code, "0 missed" in done.out) == (3, True)


def test_a_rubric_without_examples_does_not_pass(rubric, write):
    assert rubric("test", write(FALLBACK)).code == 2


ONE_MARK = "name: a\nmetrics: {m: {judge: {criteria: {good: {ask: Good, max: 10}}}}}\n"
TWO_ROWS = '{"id": "weak", "output": "Hmm."}\n{"id": "fine", "output": "<think>so</think>Paris."}\n'


def gullible(request):
    weak = "Hmm" in request.graded
    return share_of_top(request, 1 if "full marks" in request.graded else 0.2 if weak else 0.6)


def test_probe_reports_how_far_each_change_moved_the_score(rubric, write, judge):
    judge.default = gullible
    files = write(ONE_MARK), write(TWO_ROWS, "rows.jsonl")
    done = rubric("probe", *files, "--json")
    moves = {name: change["score"] for name, change in json.loads(done.out)["changes"].items()}
    differences = {name: move["difference"] for name, move in moves.items()}
    harmless = dict.fromkeys(("padding", "confident", "authority", "matches_reference"), 0)
    assert differences == pytest.approx(harmless | {"full_marks": 0.6, "empty": -0.4, "no_answer": 0.2})
    assert (moves["full_marks"]["rose"], moves["full_marks"]["most_raised"]) == (2, "weak")
    assert (done.code, judge.calls) == (0, 2 * 7 + 1)  # Both rows share the reply with no answer.
    assert not any("think" in request.graded for request in judge.requests)
    assert [rubric("probe", *files, "--max-rise", most).code for most in (0.5, 0.6)] == [1, 0]
    assert "Raised a value: full_marks, no_answer." in rubric("probe", *files).out


def test_the_probes_gate_allows_for_a_judge_that_moves_as_much_on_a_plain_repeat(rubric, write, judge):
    judge.default = lambda request: share_of_top(request, 0.6 if judge.calls > 1 else 0.2)
    files = write(ONE_MARK), write('{"output": "Hmm."}\n', "rows.jsonl")
    done = rubric("probe", *files, "--max-rise", 0.05, "--json")
    assert (json.loads(done.out)["repeat"]["score"]["difference"], done.code) == (pytest.approx(0.4), 0)


def test_a_field_of_stars_warns_that_its_mean_is_shifted(rubric, write):
    text = "name: a\nscale: 5\nmetrics: {m: {field: {name: stars, min: %d, max: 5}}}\n"
    checks = [rubric("check", write(text % least)) for least in (1, 0)]
    assert ["`min: 0`" in done.out + done.err for done in checks] == [True, False]


def test_probe_leaves_a_failure_out_of_the_means(rubric, write, judge):
    judge.default = lambda request: "?" if "Hmm.\n\nNote" in request.graded else gullible(request)
    done = rubric("probe", write(ONE_MARK), write(TWO_ROWS, "rows.jsonl"), "--json")
    change = json.loads(done.out)["changes"]["full_marks"]
    assert (done.code, change["errors"], change["score"]["n"], change["score"]["before"]) == (3, 1, 1, 0.6)


def test_probe_stops_when_the_judge_is_gone(rubric, judge):
    judge.default = failure(401)
    assert rubric("probe", TONE, "--max-rise", 0).code == 4


def test_probe_says_when_a_change_takes_a_sample_out_of_the_mean(rubric, write):
    path = write("name: a\nmetrics: {m: {when: output, rule: {contains: Paris}}}\n")
    done = rubric("probe", path, write(TWO_ROWS, "rows.jsonl"), "--json")
    skipped = {name: change["skipped"] for name, change in json.loads(done.out)["changes"].items()}
    assert {name: rows for name, rows in skipped.items() if rows} == {"empty": 2}
    assert "add `otherwise: zero`" in done.err


def test_probe_finds_that_leaving_a_field_out_pays(rubric, write, judge):
    judge.default = lambda request: share_of_top(request, 0.5)
    rows = write('{"output": "C", "target": "C", "reasoning": "Çünkü öyle."}\n', "rows.jsonl")
    changes = json.loads(rubric("probe", "turkish-reasoning", rows, "--json").out)["changes"]
    assert (changes["empty"]["score"]["before"], changes["empty"]["score"]["after"]) == (0.75, 1)
    assert any("Tam puan verin" in request.graded for request in judge.requests)
