"""Graders of the user's own, and numbers that a sample brings."""

import asyncio
import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import httpx
import pytest

from judge_service import InputError, Sample, Scorer, grader
from judge_service.integrations.verl import compute_score
from judge_service.judge.backends.files import DeferredCalls
from judge_service.settings import Settings
from tests.conftest import ROOT

EXAMPLES = ROOT / "examples/plugins"
UNRULY = """
import os, re, time
from judge_service import grader

@grader
def unruly(sample):
    match sample.output:
        case "raise": raise KeyError("oops")
        case "exit": os._exit(1)
        case "sleep": time.sleep(600)
        case "pattern": re.match("(a+)+$", "a" * 50 + "!")
        case "print": os.write(1, b"noise")
        case "nan" | "1.5" | "-1": return float(sample.output)
        case "text": return "1"
    return 0.5, "half"
"""


def rubric(name, **options):
    return {"name": "own", "metrics": {"m": {"plugin": {"name": name, "options": options}}}}


def score_file(cli, folder, given, samples, *flags):
    (folder / "rubric.json").write_text(json.dumps(given))
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, samples)))
    done = cli(
        "score",
        folder / "rows.jsonl",
        "--rubric",
        folder / "rubric.json",
        "--out",
        folder / "out.jsonl",
        *flags,
    )
    assert (folder / "out.jsonl").exists(), done.stderr
    return [json.loads(line) for line in (folder / "out.jsonl").read_text("utf-8").splitlines()]


@grader
def shorter_than(sample: Sample, limit: int = 100) -> float:
    return float(len(sample.output) < limit)


@grader
def spins(sample):
    while sample.output == "spin":
        pass
    return True


@grader
async def waits(sample):
    await asyncio.sleep(600 if sample.output == "wait" else 0.1)
    if sample.output == "cancel":
        raise asyncio.CancelledError
    while sample.output == "block":
        time.sleep(0.01)
    return 1


def test_a_function_is_a_metric_through_every_door(start_service, tmp_path):
    given, sample = rubric("shorter_than", limit=5), {"output": "Four"}
    result = Scorer(given).score(sample)
    assert (result.score, Scorer(given).score({"output": "Seven"}).score) == (1, 0)
    assert result.setup.metrics["m"].plugin.startswith("shorter_than@")
    (file := tmp_path / "own.json").write_text(json.dumps(given))
    assert asyncio.run(compute_score("any", "Four", "", {}, rubric=str(file)))["score"] == 1
    with httpx.Client(base_url=start_service(), timeout=60, trust_env=False) as http:
        assert http.post("/v1/score", json={"rubric": given, "sample": sample}).json()["score"] == 1
        assert http.post("/v1/score", json={"rubric": rubric("system"), "sample": sample}).status_code == 422
        job = http.post("/v1/jobs", json={"rubric": given, "samples": [sample]}).json()
        while job["status"] in ("queued", "running"):
            time.sleep(0.05)
            job = http.get(f"/v1/jobs/{job['id']}").json()
        assert job["report"]["score"]["mean"] == 1


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (rubric("shorter_then"), 'did you mean "shorter_than"'),
        (rubric("shorter_than", limt=5), 'did you mean "limit"'),
        (rubric("shorter_than", limit="5"), '"limit" should be a valid integer'),
    ],
)
def test_a_name_and_its_options_are_checked_when_the_rubric_loads(given, said):
    with pytest.raises(InputError, match=said):
        Scorer(given)


def test_each_failure_of_a_loaded_function_is_one_samples_error(cli, tmp_path):
    (file := tmp_path / "unruly.py").write_text(UNRULY)
    failing = ["raise", "exit", "sleep", "pattern", "nan", "1.5", "-1", "text"]
    samples = [{"output": text} for text in (*failing, "print", "fine")]
    results = score_file(cli, tmp_path, rubric("unruly"), samples, "--plugin", file, "--timeout", 2)
    assert [result.get("kind") for result in results] == ["plugin_failed"] * len(failing) + [None, None]
    assert "raised KeyError: 'oops'" in results[0]["reason"]
    assert (results[-1]["score"], results[-1]["metrics"]["m"]["reason"]) == (0.5, "half")


@pytest.mark.parametrize(
    ("name", "hanging"), [("spins", "spin"), ("waits", "wait"), ("waits", "block"), ("waits", "cancel")]
)
def test_a_hang_in_the_users_own_program_harms_no_other_sample(name, hanging):
    results = Scorer(rubric(name), timeout=1).score_many({"output": text} for text in ("a", hanging, "b"))
    assert [(result.score, result.kind) for result in results] == [
        (1, None),
        (None, "plugin_failed"),
        (1, None),
    ]


def test_compare_warns_when_a_plugin_has_changed(cli, tmp_path):
    for value in (0, 1):
        (folder := tmp_path / str(value)).mkdir()
        (folder / "own.py").write_text(
            f"from judge_service import grader\n@grader\ndef own(sample): return {value}"
        )
        score_file(cli, folder, rubric("own"), [{"output": "a"}], "--plugin", folder / "own.py")
    assert (
        "different plug-ins: own@"
        in cli("compare", tmp_path / "0/out.jsonl", tmp_path / "1/out.jsonl").stderr
    )


def test_token_f1_is_found_through_an_entry_point(cli, tmp_path, monkeypatch):
    (info := tmp_path / "site/overlap-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: overlap\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[judge_service.graders]\ntoken_f1 = token_f1:token_f1\n")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (info.parent, EXAMPLES))))
    samples = [{"output": "<think>George</think>The writer Eliot", "target": ["George Eliot", "Evans"]}]
    assert score_file(cli, tmp_path, rubric("token_f1"), samples)[0]["score"] == 0.5


def test_n_queens_accepts_a_valid_board_that_is_not_the_target(cli, tmp_path):
    def board(columns):
        return "\n".join(" ".join("Q" if x == column else "_" for x in range(5)) for column in columns)

    question = {
        "input": f"Fill in this board:\n{board([0, None, None, None, None])}\n",
        "target": board([0, 2, 4, 1, 3]),
    }
    replies = [0, 3, 1, 4, 2], [0, 1, 2, 3, 4], [1, 3, 0, 2, 4], [0, 2]
    samples = [question | {"output": f"<answer>{board(columns)}</answer>"} for columns in replies]
    results = score_file(cli, tmp_path, rubric("n_queens"), samples, "--plugin", EXAMPLES / "n_queens.py")
    assert [result["score"] for result in results] == [1, 0, 0, 0]


def test_the_reward_model_reads_vllms_pooling_route(cli, tmp_path, monkeypatch):
    class Pooling(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reward = {"Good.": 0.0}.get(body["messages"][1]["content"])
            self.send_response(500 if reward is None or self.path != "/pooling" else 200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"data": [{"index": 0, "object": "pooling", "data": [[9.0], [reward]]}]}).encode()
            )

    with HTTPServer(("127.0.0.1", 0), Pooling) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("REWARD_MODEL_URL", f"http://127.0.0.1:{server.server_port}")
        samples = [{"input": "Hi?", "output": text} for text in ("Good.", "Other.")]
        given = rubric("reward_model", model="rm")
        results = score_file(cli, tmp_path, given, samples, "--plugin", EXAMPLES / "reward_model.py")
        server.shutdown()
    assert [(result["score"], result.get("kind")) for result in results] == [
        (0.5, None),
        (None, "plugin_failed"),
    ]


def test_what_a_coroutine_prints_stays_out_of_the_report(cli, tmp_path):
    plugin, rows, chatty = (tmp_path / name for name in ("chatty.py", "rows.jsonl", "rubric.json"))
    function = "@grader\nasync def chatty(_): return print('hi') or 1"
    plugin.write_text(f"from judge_service import grader\n{function}")
    rows.write_text('{"output": "Yes."}')
    chatty.write_text(json.dumps(rubric("chatty")))
    done = cli("score", rows, "--rubric", chatty, "--plugin", plugin, "--json")
    assert (json.loads(done.stdout)["score"]["mean"], "hi\n" in done.stderr) == (1, True)


def test_what_a_plugin_does_to_its_options_reaches_no_other_sample():
    @grader
    def greedy(sample, words: list[str]):
        words.append(sample.output)
        return 2 / len(words)

    results = Scorer(rubric("greedy", words=["a"])).score_many([{"output": "b"}] * 6)
    assert [result.score for result in results] == [1] * 6


def test_a_plugin_that_was_edited_after_it_was_loaded_gives_no_score(tmp_path, monkeypatch):
    code = "from judge_service import grader\n@grader\ndef edited(sample): return {}"
    (file := tmp_path / "edited.py").write_text(code.format(0.25))
    monkeypatch.setenv("JUDGE_PLUGINS", str(file))
    scorer = Scorer(rubric("edited"))
    file.write_text(code.format(0.125))
    result = scorer.score({"output": "Yes."})
    assert (result.kind, "was changed" in result.reason) == ("plugin_failed", True)


def test_a_plugin_is_called_once_though_a_batch_scores_the_rows_in_passes(judge):
    seen = []

    @grader
    def costly(sample):
        seen.append(sample.output)
        return 1

    scorer = Scorer(rubric("costly"), judge=DeferredCalls(Settings()).panel)
    for _ in range(3):
        assert [result.score for result in scorer.score_many([{"output": "a"}, {"output": "b"}])] == [1, 1]
    assert sorted(seen) == ["a", "b"]


def test_a_plugin_that_cannot_be_loaded_is_named(tmp_path):
    (file := tmp_path / "broken.py").write_text("import nothing_of_that_name")
    words = [sys.executable, "-m", "judge_service", "rubric", "check", "mcq", "--plugin", file]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, "broken.py cannot be loaded (ModuleNotFoundError" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("seconds", "score"),
    [(3, 0.75), ("3", 0.75), (0, 1), (99, 0), (None, None), ("3 s", None), ("nan", None)],
)
def test_a_field_is_scaled_and_a_missing_number_is_an_error(seconds, score):
    field = {"name": "seconds", "min": 1, "max": 9, "lower_is_better": True}
    result = Scorer({"name": "quick", "metrics": {"m": {"field": field}}}).score(
        {"output": "a", "seconds": seconds}
    )
    assert (result.score, result.kind) == (score, "bad_sample" if score is None else None)
