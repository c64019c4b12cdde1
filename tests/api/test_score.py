import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judge_service import Scorer
from tests.api.made import CHOICE, JUDGED, data_uri, judged, png, problem
from tests.conftest import ROOT, without_origin
from tests.scripted_judge import Http, ScriptedJudge, failure, verdict

JSON = {"Content-Type": "application/json"}


def test_all_three_doors_give_the_same_results(client, cli, tmp_path):
    file = ROOT / "examples/math.jsonl"
    samples = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    printed = cli("score", file, "--rubric", "math", "--out", tmp_path / "out.jsonl", "--json")
    saved = [
        json.loads(line) for line in without_origin((tmp_path / "out.jsonl").read_text("utf-8")).splitlines()
    ]

    batch = client.post("/v1/score/batch", json={"rubric": "math", "samples": samples}).json()
    assert batch["results"] == saved
    assert batch["report"] == json.loads(printed.stdout)
    assert client.post("/v1/score", json={"rubric": "math", "sample": samples[0]}).json() == saved[0]
    assert Scorer("math").score(samples[0]).model_dump(mode="json") == saved[0]


@pytest.mark.parametrize("output", ["ANSWER: B", "Hm. " * 20_000 + "\nANSWER: B"], ids=["small", "large"])
def test_the_shortcut_and_the_usual_way_agree(client, output):
    body = json.dumps({"rubric": "mcq", "sample": {"output": output, "target": "B", "n": [1e-7, 10**30]}})
    short = client.post("/v1/score", content=body, headers=JSON)
    usual = client.post(
        "/v1/score", content=body, headers={"Content-Type": "application/json; charset=utf-8"}
    )
    assert short.json()["score"] == 1
    assert short.content == usual.content


def test_a_judged_sample_is_paid_for_once(judge, client):
    judge.default = verdict(good=7)
    first, second = (client.post("/v1/score", json=judged()).json() for _ in range(2))
    assert (first["score"], second["score"], judge.calls) == (0.7, 0.7, 1)


def test_a_failed_judge_is_a_502_and_no_zero(judge, client):
    judge.default = "No verdict."
    response = client.post("/v1/score", json=judged())
    assert "no usable verdict" in problem(response, 502)
    assert (response.json()["kind"], response.json()["result"]["score"]) == ("bad_verdict", None)


def test_a_rubric_that_needs_a_judge_says_how_to_go_without(client):
    body = {"rubric": "turkish-reasoning", "sample": {"output": "C", "target": "C", "reasoning": "Çünkü."}}
    detail = problem(client.post("/v1/score", json=body), 422)
    assert "JUDGE_MODEL" in detail
    assert "`metrics` accuracy" in detail
    assert client.post("/v1/score", json={**body, "metrics": ["accuracy"]}).json()["score"] == 1


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"sample": {"target": "B"}}, 422, '"output" is missing'),
        ({"sample": {"output": "B", "taget": "B"}}, 422, 'write "target"'),
        ({"sample": {"output": "B"}}, 422, '"target" is missing'),
        ({"sample": "B"}, 422, "a sample is an object"),
        ({"rubric": "mqc"}, 404, "mcq"),
        ({"rubric": str(ROOT / "rubrics/mcq.yaml")}, 404, "unknown rubric"),
        ({"rubric": "../rubrics/mcq"}, 404, "unknown rubric"),
        ({"rubric": 3}, 422, "rubric: give a rubric's name"),
        ({"rubric": {"name": "x", "metrics": {"a": {"chioce": {}}}}}, 422, '"choice"'),
        ({"metrics": ["acuracy"]}, 422, 'did you mean "accuracy"'),
        ({"judge": "openai/other"}, 422, "JUDGE_LISTED_MODELS"),
        ({"api_base": "x"}, 422, "unknown field 'api_base'"),
    ],
)
def test_a_bad_request_is_told_the_cure(client, change, status, words):
    assert words in problem(client.post("/v1/score", json=CHOICE | change), status)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"rubric": ', "not JSON"),
        (b"", "send a JSON object"),
        (b"[]", "send a JSON object"),
        (b'{"rubric": "\xff"}', "UTF-8"),
        (b"[" * 100_000, "nested"),
        (b'{"rubric": "mcq", "sample": {"output": "B", "x": ' + b"[" * 99 + b"]" * 99 + b"}}", "nested"),
        (b'{"rubric": "mcq", "sample": {"output": "B"}, "metrics": NaN}', "metrics"),
    ],
    ids=range(7),
)
def test_a_broken_body_is_a_422(client, content, words):
    assert words in problem(client.post("/v1/score", content=content, headers=JSON), 422)


def test_a_body_without_its_type_is_told_the_header(client):
    assert "Content-Type" in problem(client.post("/v1/score", content=json.dumps(CHOICE)), 422)


TEXT = st.text(st.characters(), max_size=5) | st.sampled_from(["mcq", "B", "\ud800", "\x00"])
KEYS = (
    st.sampled_from(["output", "target", "input", "images", "id", "name", "metrics", "content", "vars"])
    | TEXT
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(suppress_health_check=list(HealthCheck), max_examples=25)
@given(value=VALUES, key=KEYS)
def test_no_body_is_a_server_error(client, value, key):
    sample = {"output": "B", "target": "B", key: value}
    for path, body in [
        ("score", {"rubric": "mcq", "sample": sample}),
        ("score", {**CHOICE, key: value}),
        ("score", {**CHOICE, "rubric": value}),
        ("score/batch", {"rubric": "mcq", "samples": [sample, value]}),
        ("openrlhf/mcq", {"query": [key + "B"], "prompts": [key], "labels": [value]}),
        ("promptfoo/mcq", {"output": value, "context": {"prompt": value, "vars": sample}}),
        ("rubrics/check", {**JUDGED, key: value}),
    ]:
        assert client.post(f"/v1/{path}", content=json.dumps(body), headers=JSON).status_code < 500


def test_in_a_batch_a_bad_sample_fails_alone(client):
    good = CHOICE["sample"]
    samples = [good, {"id": "x"}, 7, {**good, "images": ["photo.png"]}, {**good, "target": "A"}]
    batch = client.post("/v1/score/batch", json={"rubric": "mcq", "samples": samples}).json()
    scores = [(each["id"], each["score"]) for each in batch["results"]]
    assert scores == [(0, 1), ("x", None), (2, None), (3, None), (4, 0)]
    assert (batch["report"]["errors"], batch["report"]["score"]["mean"]) == (3, 0.5)


def test_rubrics_that_differ_only_in_name_keep_their_names(client):
    for name in ("one", "two"):
        rubric = {"name": name, "metrics": {"accuracy": {"choice": {}}}}
        assert client.post("/v1/score", json={**CHOICE, "rubric": rubric}).json()["rubric"] == name


def test_a_caller_chooses_among_listed_judges(judge, serve):
    client = serve(listed_models="openai/other")
    assert client.get("/v1/judges").json()["judges"] == ["openai/other", "openai/scripted"]
    client.post("/v1/score", json=judged() | {"judge": "openai/other"})
    client.post("/v1/score", json=judged())
    assert [request.body["model"] for request in judge.requests] == ["other", "scripted"]


def test_one_key_is_not_sent_to_several_providers(serve):
    with pytest.raises(ValueError, match="several providers"):
        serve(model="openai/a", listed_models="anthropic/b", api_key="secret")


def test_an_image_reaches_the_judge_unless_the_request_says_not(judge, client):
    client.post("/v1/score", json=judged(images=[data_uri(png())]))
    client.post("/v1/score", json=judged(images=["photo.png"]) | {"no_images": True})
    assert [len(request.images) for request in judge.requests] == [1, 0]


def test_a_path_is_refused_even_where_no_metric_looks(client, tmp_path):
    (path := tmp_path / "photo.png").write_bytes(png())
    for source in (str(path), path.as_uri()):
        message = {"content": [{"type": "image_url", "image_url": {"url": source}}]}
        for fields in ({"images": [source]}, {"input": [message]}):
            body = {"rubric": "mcq", "sample": CHOICE["sample"] | fields}
            assert "a path is not allowed" in problem(client.post("/v1/score", json=body), 422)


def test_images_come_only_from_listed_hosts_redirects_included(judge, serve):
    with ScriptedJudge(Http(body=png())) as listed, ScriptedJudge(Http(body=png())) as unlisted:
        client = serve(image_hosts=listed.origin.removeprefix("http://"))
        assert client.post("/v1/score", json=judged(images=[f"{listed.origin}/a.png"])).json()["score"] == 1
        listed.default = Http(302, headers={"Location": f"{unlisted.origin}/b.png"})
        for url in (f"{unlisted.origin}/b.png", f"{listed.origin}/moved.png"):
            assert "not listed" in problem(client.post("/v1/score", json=judged(images=[url])), 422)
        assert (unlisted.calls, judge.calls) == (0, 1)


def test_an_image_with_too_many_pixels_is_refused(judge, client):
    response = client.post("/v1/score", json=judged(images=[data_uri(png((8000, 7000)))]))
    assert "8000x7000" in problem(response, 422)
    assert judge.calls == 0


def test_a_key_that_the_judge_echoes_is_not_passed_on(judge, serve):
    judge.default = failure(401, "wrong key sk-secret-123")
    response = serve(api_key="sk-secret-123").post("/v1/score", json=judged())
    assert problem(response, 502)
    assert "sk-secret" not in response.text


def test_a_batch_can_answer_with_scores_and_flags_alone(judge, client):
    judge.default = lambda request: failure(413) if request.graded == "Long." else verdict(good=7)
    body = {"rubric": JUDGED, "samples": [{"output": "Fine."}, {"output": "Long."}, {}]}
    fine, long, empty = client.post("/v1/score/batch?scores_only=true", json=body).json()["scores"]
    assert fine == {"score": 0.7}
    assert (long["score"], long["flag"], long["kind"]) == (None, "bad_output", "too_long")
    assert (empty["score"], empty["flag"], "output" in empty["reason"]) == (None, "judge_failed", True)
