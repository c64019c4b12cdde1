"""`cache export` publishes the runs that it is given, whole, and nothing else."""

import json

import pytest

from judge_service import Scorer
from tests.formats.test_specimens import RESULTS, restore
from tests.judge.rubrics import TONE, judged, read_lines
from tests.scripted_judge import one_token, share_of_top

VERSUS = {"name": "pair", "metrics": {"pair": {"versus": {}}}}
FALLBACK = {"name": "short", "metrics": {"short": {"answer": {"fallback": "judge"}}}}


def save(path, results, has_keys=True):
    """Without keys, the results are as release 0.2.0 stored them."""
    rows = [result.model_dump(mode="json") for result in results]
    for metric in (metric for row in rows if not has_keys for metric in row["metrics"].values()):
        for verdict in metric["evidence"]["verdicts"]:
            del verdict["cache_key"]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("has_keys", [True, False])
def test_only_the_named_runs_are_exported(judge, run_here, tmp_path, has_keys):
    judge.default = lambda request: json.dumps({"tone": {"reason": f"It says {request.graded}", "mark": 5}})
    first, _, second = (
        save(tmp_path / text, [Scorer(TONE).score({"output": text})], has_keys)
        for text in ("public", "secret", "open")
    )
    file = tmp_path / "verdicts"
    for flags in (["--results", first, second, first], ["--results", first, "--results", second]):
        assert "Wrote 2 " in run_here("cache", "export", file, *flags).stdout
        assert "secret" not in file.read_text()
    run_here("cache", "export", file, "--all")
    assert "secret" in file.read_text()


def test_a_private_sample_that_got_the_same_verdict_is_not_exported(judge, run_here, tmp_path):
    public, _ = Scorer(TONE).score_many([{"output": "public"}, {"output": "secret"}])
    run_here("cache", "export", tmp_path / "verdicts", "--results", save(tmp_path / "run", [public]))
    assert len(read_lines(tmp_path / "verdicts")) == 1


@pytest.mark.parametrize("has_keys", [True, False])
@pytest.mark.parametrize(
    ("rubric", "settings"),
    [
        (TONE, {"judge": ["openai/a", "openai/b"], "repeats": 2}),
        (judged({"kind": {"ask": "Kind?"}, "brief": {"ask": "Brief?"}}), {"escalate": "openai/strong"}),
        (VERSUS, {}),
        (FALLBACK, {}),
    ],
)
def test_an_export_has_all_that_an_offline_rerun_needs(
    judge, run_here, tmp_path, monkeypatch, rubric, settings, has_keys
):
    unsure = one_token({"Yes": 0.5, "No": 0.5})
    judge.default = lambda request: unsure if request.body.get("logprobs") else share_of_top(request)
    rows = [{"output": f"perhaps the {n}th animal", "target": "a red fox", "baseline": "No."} for n in (4, 5)]
    results = Scorer(rubric, **settings).score_many(rows)
    run_here("cache", "export", tmp_path / "verdicts", "--results", save(tmp_path / "run", results, has_keys))
    monkeypatch.setenv("JUDGE_HOME", str(tmp_path / "elsewhere"))
    assert f"Imported {judge.calls} " in run_here("cache", "import", tmp_path / "verdicts").stdout
    again = Scorer(rubric, offline=True, **settings).score_many(rows)
    assert [(result.status, result.metrics) for result in again] == [
        ("scored", old.metrics) for old in results
    ]


def test_results_of_the_first_release_need_the_cache_that_scored_them(home, run_here, tmp_path):
    done = run_here("cache", "export", file := tmp_path / "verdicts", "--results", RESULTS)
    assert (done.returncode, "lacks" in done.stderr, file.exists()) == (2, True, False)
    restore(home, "cache")
    assert run_here("cache", "export", file, "--results", RESULTS).returncode == 0
    assert read_lines(file)


def test_mistakes_write_nothing(judge, run_here, tmp_path):
    run, other = (save(tmp_path / name, [Scorer(TONE).score({"output": name})]) for name in "ab")
    before, file = other.read_text(), tmp_path / "verdicts"
    for arguments, words in [
        ([file], "--results"),
        ([file, run], "--results"),
        ([file, run, "--all"], "--results"),
        ([file, "--all", "--results", run], "either"),
        ([file, "--results", run, tmp_path / "none"], "cannot be read"),
        ([run, "--results", run], "also an input"),
        (["--results", run, other, file], "holds results"),
    ]:
        done = run_here("cache", "export", *arguments)
        assert (done.returncode, words in done.stderr, file.exists()) == (2, True, False)
    assert other.read_text() == before
