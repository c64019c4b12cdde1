"""What a release stored still opens. Never renew a specimen: add another beside it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from judge_service import Result, Scorer
from tests.scripted_judge import MODEL

SPECIMEN = Path(__file__).parent / "specimen"
RUBRIC = SPECIMEN / "format-1-rubric.yaml"
RESULTS = SPECIMEN / "format-1-results.jsonl"
FORMAT_3_RESULTS = SPECIMEN / "format-3-rubric-results.jsonl"
URL_IN_THE_KEYS = "http://127.0.0.1:18080/v1"  # never called: these tests are offline


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def restore(home, store):
    (home / store).mkdir(parents=True)
    with closing(sqlite3.connect(home / store / "cache.db")) as database:
        database.executescript((SPECIMEN / f"format-1-{store}.sql").read_text("utf-8"))


def holds(new, old):
    """A later release may add fields, and drops or changes none."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("results", [RESULTS, SPECIMEN / "format-2-rubric-results.jsonl", FORMAT_3_RESULTS])
def test_results_open_whole(results):
    for row in rows(results):
        assert holds(Result.model_validate(row).model_dump(mode="json"), row)


def test_results_give_the_same_report(cli):
    report = json.loads(cli("report", RESULTS, "--json").stdout)
    assert (report["scored"], report["errors"]) == (3, 1)
    assert report["score"]["mean"] == pytest.approx((2 * 3 / 4 + 3 / 4 + 8 / 21) / 4)


def test_a_rubric_with_every_key_loads_and_keeps_its_hash():
    scorer = Scorer(RUBRIC, judge=MODEL, judge_url=URL_IN_THE_KEYS, offline=True)
    [old] = [row for row in rows(RESULTS) if row["id"] == "wrong"]
    new = scorer.score(old["sample"])
    assert (new.score, new.setup.rubric_hash) == (old["score"], old["setup"]["rubric_hash"])


def test_saved_rubrics_keep_every_version(home, start_service):
    restore(home, "rubrics")
    url = f"{start_service()}/v1/rubrics/specimen"
    assert list(httpx.get(url, params={"version": 1}).json()["metrics"]) == ["picked"]
    assert list(httpx.get(url).json()["metrics"]) == ["picked", "final", "form", "json", "quality"]


@pytest.mark.parametrize("kept_as", ["cache", "export"])
def test_verdicts_are_not_paid_for_again(kept_as, home, cli):
    """This also fails if a prompt's wording changes, since the key holds the prompt."""
    if kept_as == "cache":
        restore(home, "cache")
    else:
        assert cli("cache", "import", SPECIMEN / "format-1-verdicts.jsonl").returncode == 0
    for call in rows(SPECIMEN / "format-1-cached-calls.jsonl"):
        rubric = RUBRIC if call["rubric"] == "specimen" else f"{call['rubric']}@1"
        scorer = Scorer(rubric, metrics=call["metrics"], judge=MODEL, judge_url=URL_IN_THE_KEYS, offline=True)
        result = scorer.score(call["sample"])
        assert result.score == pytest.approx(call["score"]), result.reason


def test_the_verdicts_of_format_2_rubrics_are_not_paid_for_again(cli):
    """This fails if a template or a judged built-in changes, which needs a new format or `NAME@2`."""
    assert cli("cache", "import", SPECIMEN / "format-2-verdicts.jsonl").returncode == 0
    for call in rows(SPECIMEN / "format-2-cached-calls.jsonl"):
        rubric = SPECIMEN / "format-2-rubric.yaml" if call["rubric"] == "specimen" else call["rubric"]
        settings = call["settings"] | {"judge": MODEL, "judge_url": URL_IN_THE_KEYS, "offline": True}
        result = Scorer(rubric, metrics=call["metrics"], **settings).score(call["sample"])
        assert result.score == pytest.approx(call["score"]), result.reason


def test_the_verdicts_of_format_3_rubrics_are_not_paid_for_again(cli):
    """They are those of a rubric's own prompt, of named marks, and of an answer with its confirmation."""
    assert cli("cache", "import", SPECIMEN / "format-3-verdicts.jsonl").returncode == 0
    [old] = rows(FORMAT_3_RESULTS)
    settings = {"judge": MODEL, "judge_url": URL_IN_THE_KEYS, "offline": True}
    new = Scorer(SPECIMEN / "format-3-rubric.yaml", **settings).score(old["sample"])
    assert (new.score, new.setup.rubric_hash) == (old["score"], old["setup"]["rubric_hash"])


def test_results_keep_their_model_and_labels_their_labellers(cli):
    [row] = json.loads(cli("table", FORMAT_3_RESULTS, "--json").stdout)["rows"]
    assert (row["model"], list(row["cells"])) == ("small", ["cities"])
    found = cli("calibrate", FORMAT_3_RESULTS, "--labels", SPECIMEN / "format-1-labels.csv", "--json")
    assert json.loads(found.stdout)["between_labellers"]["agreement"] == 0
