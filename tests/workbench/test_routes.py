import json
from functools import reduce

import pytest
from fastapi.testclient import TestClient

from judge_service.api.app import create_app
from judge_service.api.service_settings import ServiceSettings
from judge_service.api.workbench.rubric_outline import outline_of
from judge_service.rubric import parse_rubric
from judge_service.rubric.edits import YamlMapping
from tests.conftest import ROOT

FILES = sorted([*ROOT.glob("rubrics/*.yaml"), *ROOT.glob("examples/rubrics/*.yaml")])
TEXTS = {path.stem: path.read_text("utf-8") for path in FILES} | {
    "json": json.dumps({"name": "x", "description": "😀", "metrics": {"𠀀": {"choice": {}}}}, indent=2),
    "two documents": "---\nname: x\nmetrics:\n  a:\n    weight:\n      2  # 😀\n    answer: {}\n---\n",
}


def serve(**settings):
    return TestClient(create_app(ServiceSettings(**settings)), base_url="http://127.0.0.1")


def weighted(outline):
    return [part for metric in outline.metrics for part in (metric, *metric.criteria)]


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_filling_every_span_changes_the_weights_and_nothing_else(text):
    before = outline_of(text)
    for number, part in sorted(enumerate(weighted(before), 11), key=lambda pair: -pair[1].weight_span.start):
        span = part.weight_span
        text = f"{text[: span.start]}{span.before}{number}{span.after}{text[span.end :]}"
    after = outline_of(text)
    assert [part.weight for part in weighted(after)] == list(range(11, 11 + len(weighted(before))))
    assert (after.marks_hash, after.examples) == (before.marks_hash, before.examples)
    assert parse_rubric(after.rubric).hash == parse_rubric(text).hash


def test_only_the_pages_files_need_no_key():
    client = serve(service_keys=["k"])
    assert client.get("/").headers["content-security-policy"].startswith("default-src 'none'")
    assert client.get("/workbench/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/workbench/page_routes.py").status_code == 404
    assert client.get("/v1/workbench/blank").status_code == 401
    assert client.post("/v1/workbench/outline").status_code == 401
    assert client.post("/v1/workbench/samples").status_code == 401


def test_a_file_is_read_with_the_options_and_within_the_limits():
    client = serve(max_batch_samples=2, max_body_bytes=2000)

    def send(data, **form):
        return client.post("/v1/workbench/samples", files={"file": ("run.csv", data)}, data=form)

    table = "no,metin\n1,çığ\n2,b\n3,c\n".encode("cp1254")
    read = send(table, map="output=metin", encoding="cp1254").json()
    assert [json.loads(row["sample"])["output"] for row in read["rows"]] == ["çığ", "b"]
    assert "Only the first 2" in read["notes"][-1]
    for pairs in ("id=no\n\noutput=metin", "id=no, output=metin"):
        assert send(table, map=pairs, encoding="cp1254").json()["rows"][0]["label"] == "1 · çığ"
    assert "FIELD=COLUMN" in send(table, map="metin").json()["detail"]
    assert send(b"").json()["detail"].startswith("run.csv")
    assert send(table * 200).status_code == 413


def test_a_criterion_with_no_keys_can_be_given_a_weight():
    judge = "{prompt: {user: '{{output}}', mark: '(yes|no)'}, criteria: {fine: {}}}"
    text = f"format_version: 3\nname: own\nmetrics:\n  m:\n    judge: {judge}"
    path = ("metrics", "m", "judge", "criteria", "fine")
    span = reduce(YamlMapping.child, path, YamlMapping.of(text)).span("weight")
    weighed = f"{text[: span.start]}{span.before}2{span.after}{text[span.end :]}"
    assert [outline_of(given).metrics[0].criteria[0].weight for given in (text, weighed)] == [1, 2]
