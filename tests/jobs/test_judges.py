import pytest

from judge_service import Scorer
from judge_service.errors import InputError
from judge_service.jobs import PinnedJudge
from judge_service.judge import Panel, limits
from judge_service.settings import Settings
from tests.jobs.cluster import JUDGED, numbered
from tests.scripted_judge import ScriptedJudge, failure, share_of_top, verdict


def test_a_job_waits_for_a_judge_that_is_gone_and_records_no_error(service, judge, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_SECONDS", 0.2)
    judge.default = failure(401, "wrong key")
    with service() as caller:
        id_ = caller.submit(JUDGED, numbered(40))
        waiting = caller.when(id_, lambda job: job["reason"])
        judge.default = share_of_top
        job = caller.ended(id_)
    assert (waiting["status"], waiting["done"]) == ("running", 0)
    assert waiting["reason"].startswith("waiting to try again")
    assert (job["status"], job["reason"], job["report"]["scored"]) == ("done", None, 40)


def test_a_job_fails_once_its_judge_has_been_gone_too_long(service, judge):
    judge.default = failure(401, "wrong key")
    with service(JUDGE_JOB_WAIT_SECONDS=0.1) as caller:
        job = caller.ended(caller.submit(JUDGED, numbered(40)))
    assert (job["status"], job["done"], job["report"]) == ("failed", 0, None)
    assert "JUDGE_JOB_WAIT_SECONDS" in job["reason"]
    assert "openai/scripted" in job["reason"]


def test_a_resumed_job_keeps_its_rubric_and_judge_and_is_not_given_the_new_key(
    service, judge, home, tmp_path
):
    file = tmp_path / "rubrics" / "own.yaml"
    file.parent.mkdir()
    file.write_text("name: own\nmetrics: {m: {judge: {criteria: {first: {ask: Good, max: 10}}}}}")
    judge.script.append(share_of_top)
    judge.default = failure(401, "wrong key")
    with service(JUDGE_RUBRICS=file.parent, JUDGE_API_KEY="the-first-key", JUDGE_TEMPERATURE=0.5) as caller:
        id_ = caller.submit("own", numbered(20))
        caller.when(id_, lambda job: job["reason"])
    sent_before, judge.default = judge.calls, share_of_top
    assert not any(b"the-first-key" in each.read_bytes() for each in (home / "jobs").iterdir())

    file.write_text(file.read_text().replace("first", "second"))
    changed = {"JUDGE_MODEL": "openai/other", "JUDGE_API_KEY": "the-new-key", "JUDGE_TEMPERATURE": 1}
    with ScriptedJudge() as other, service(JUDGE_URL=other.url, **changed) as caller:
        assert caller.ended(id_)["report"]["scored"] == 20
    assert (other.calls, judge.calls - sent_before) == (0, 19)
    asked = {(each.body["model"], each.body["temperature"], *each.scales) for each in judge.requests}
    assert asked == {("scripted", 0.5, "first")}
    assert {each.headers["authorization"] for each in judge.requests[sent_before:]} == {"Bearer no-key"}


def found_again(then, now):
    settings = Settings(**now)
    pinned = PinnedJudge.of(Panel(Settings(**then)))
    assert "secret" not in pinned.model_dump_json()
    return [each.endpoint for each in pinned.panel(settings, [Panel(settings)]).judges]


def test_the_key_and_password_are_used_where_only_the_model_changed():
    url = "http://user:secret@127.0.0.1:1/v1?token=secret"
    now = {"model": "openai/new", "url": url, "api_key": "rotated"}
    [endpoint] = found_again({"model": "openai/old", "url": url, "api_key": "secret"}, now)
    assert (endpoint.model, endpoint.url, endpoint.key) == ("openai/old", url, "rotated")


def test_a_worker_with_no_model_of_its_own_has_the_key_of_its_url():
    url = "http://127.0.0.1:1/v1"
    [endpoint] = found_again({"model": "openai/old", "url": url}, {"url": url, "api_key": "present"})
    assert endpoint.key == "present"


@pytest.mark.parametrize(
    "then",
    [
        {"model": "anthropic/old"},
        {"model": "anthropic/old@http://user:secret@127.0.0.1:1"},
        {"model": "openai/old", "url": "http://127.0.0.1:1"},
    ],
)
def test_the_present_key_goes_to_no_other_address(then):
    [endpoint] = found_again(then, {"model": "openai/new", "api_key": "present"})
    assert endpoint.key == (None if endpoint.url is None else "no-key")


def test_a_providers_variable_cannot_move_a_jobs_judge(monkeypatch):
    settings = Settings(model="openai/old")
    pinned = PinnedJudge.of(Panel(settings))
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    with pytest.raises(InputError, match="would now go to"):
        pinned.panel(settings, [Panel(settings)])


def test_a_job_of_pairs_reports_the_judges_biases(service, judge):
    judge.default = verdict(better="first")
    samples = [{"input": "Answer.", "output": f"Reply {at}.", "baseline": "Other."} for at in range(4)]
    with service() as caller:
        report = caller.ended(caller.submit("pairwise", samples))["report"]
    assert (report["score"]["mean"], report["metrics"]["win_rate"]["preferences"]["ties"]) == (0.5, 4)
    assert [doubt["kind"] for doubt in report["doubts"]] == ["order_flips", "position_bias"]


def test_an_offline_job_uses_the_verdicts_of_the_version_that_it_names(service, judge):
    cached, uncached = (
        {"output": f"The answer is the {each}", "target": "Paris"} for each in ("city", "town")
    )
    samples = [{"output": "The answer is 4", "target": "4"}] * 300 + [cached]
    released = Scorer("general365@1").score(cached)
    with service(JUDGE_OFFLINE=1) as caller:
        job = caller.ended(caller.submit("general365@1", [*samples, uncached]))
    assert (job["status"], job["report"]["scored"]) == ("done", 301)
    assert job["report"]["rubric_hash"] == released.setup.rubric_hash
