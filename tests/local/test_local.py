import os
import shutil
import sys

import pytest

from judge_service import Scorer
from judge_service.errors import InputError
from judge_service.judge import Panel
from judge_service.judge.backends import local
from judge_service.judge.backends.counting import CallCounter
from judge_service.judge.backends.local_model import DEFAULT_MODEL, VISION_MODEL, HubFile, HubProjector
from judge_service.judge.endpoint import find_endpoint
from judge_service.settings import Settings
from tests.scripted_judge import ScriptedJudge, failure, one_token

CRITERIA = {"kind": {"ask": "Is it kind?"}, "clear": {"ask": "Is it clear?", "max": 10}}
RUBRIC = {"name": "tone", "metrics": {"tone": {"judge": {"criteria": CRITERIA}}}}
SAMPLE = {"output": "Thank you."}
HOUSE = "examples/images/house.png"
REAL_VISION_MODEL = os.environ.get("JUDGE_TEST_VISION_GGUF")
REAL_MODEL = os.environ.get("JUDGE_TEST_GGUF")

needs_a_model = pytest.mark.skipif(not REAL_MODEL, reason="JUDGE_TEST_GGUF names no SmolLM2-135M file")


def score(path, sample=SAMPLE, **settings):
    return Scorer(RUBRIC, judge=f"local:{path}", **settings).score(sample)


def test_each_criterion_gets_its_own_call_with_a_short_reason_and_no_thinking(llama, gguf):
    result = score(gguf)
    assert (result.score, result.usage.cost_usd) == (1, 0)
    assert [list(request.scales) for request in llama.requests] == [["kind"], ["clear"]]
    body = llama.requests[0].body
    reason = body["response_format"]["json_schema"]["schema"]["properties"]["kind"]["properties"]["reason"]
    assert reason["maxLength"] == local.REASON_CHARACTERS
    assert body["chat_template_kwargs"] == {"enable_thinking": False}


def test_a_local_judge_is_not_charged_the_price_of_the_judge_that_it_escalates_to(llama, gguf):
    llama.default = one_token({"Yes": 0.5, "No": 0.5})
    with ScriptedJudge() as strong:
        usage = score(gguf, escalate=f"openai/strong@{strong.url}", price="1,1").usage
    assert usage.cost_usd == usage.escalated.cost_usd == pytest.approx(240e-6)


def test_a_local_judge_is_not_charged_the_price_of_the_judge_that_escalates_to_it(llama, gguf):
    with ScriptedJudge(one_token({"Yes": 0.5, "No": 0.5})) as cheap:
        scorer = Scorer(RUBRIC, judge=f"openai/cheap@{cheap.url}", escalate=f"local:{gguf}", price="1,1")
        usage = scorer.score(SAMPLE).usage
    assert (usage.cost_usd, usage.escalated.cost_usd) == (pytest.approx(202e-6), 0)


def test_splitting_can_be_turned_off(llama, gguf):
    assert score(gguf, split=False).usage.calls == 1


def test_the_server_is_private_and_gets_none_of_the_users_keys(llama, gguf):
    score(gguf, api_key="sk-of-the-user", judge_url=f"{llama.origin}/elsewhere", local_threads=3)
    (params,) = llama.started
    assert (params.hostnames, params.ui, params.cpuparams.n_threads) == (["127.0.0.1"], False, 3)
    assert llama.requests[0].path == "/v1/chat/completions"
    assert llama.requests[0].headers["authorization"] == f"Bearer {params.api_keys[0]}"


def test_scorers_share_one_model_and_take_turns_outside_their_deadline(llama, gguf):
    score(gguf)
    llama.delay = 0.1
    scorer = Scorer(RUBRIC, judge=f"local:{gguf}", concurrency=8, timeout=0.7, tries=1)
    results = scorer.score_many([{"output": f"Reply {number}"} for number in range(4)])
    assert [result.score for result in results] == [1] * 4
    assert (len(llama.started), llama.most_at_once) == (1, 1)


def test_a_cached_rerun_starts_no_model_even_after_the_file_moved(llama, gguf, monkeypatch):
    score(gguf)
    monkeypatch.setattr(local, "_engines", {})
    again = score(shutil.copy(gguf, gguf.with_name("copy.gguf")))
    assert (again.usage.calls, again.usage.cache_hits, len(llama.started)) == (0, 2, 1)


def test_other_weights_at_the_same_path_are_another_judge(llama, gguf):
    score(gguf)
    before = gguf.stat()
    gguf.write_bytes(b"GGUF WEIGHTS")
    os.utime(gguf, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert score(gguf).usage.calls == 2


def test_a_dry_run_of_the_default_model_neither_downloads_nor_starts_it(llama, monkeypatch):
    monkeypatch.delattr(HubFile, "fetch")
    panel = Panel(settings := Settings(model="local"), counter := CallCounter(settings))
    assert Scorer(RUBRIC, judge=panel).score(SAMPLE).status == "scored"
    assert (panel.names, counter.estimate.calls, llama.started) == ([f"local:{DEFAULT_MODEL}"], 2, [])


def test_a_dry_run_foresees_that_the_model_cannot_see(llama, gguf):
    panel = Panel(settings := Settings(model=f"local:{gguf}"), counter := CallCounter(settings))
    result = Scorer(RUBRIC, judge=panel).score(SAMPLE | {"images": [HOUSE]})
    assert (result.kind, counter.estimate.calls) == ("bad_image", 0)


def test_a_file_named_without_local_gets_the_cure(gguf):
    with pytest.raises(InputError, match="write local:"):
        Panel(Settings(model=str(gguf)))


def test_a_result_says_that_its_criteria_were_asked_one_by_one(llama, gguf):
    assert score(gguf).setup.split
    assert "split" not in score(gguf, split=False).model_dump()["setup"]


def test_an_image_is_an_error_and_is_never_dropped(llama, gguf):
    result = score(gguf, SAMPLE | {"images": [HOUSE]})
    assert (result.kind, llama.started) == ("bad_image", [])
    assert "`no_images`" in result.reason
    assert f"local:{VISION_MODEL}" in result.reason


@pytest.mark.parametrize("name", ["mmproj", "mmproj-f16.gguf", "{folder}/mmproj-f16.gguf"])
def test_a_model_with_its_projector_is_sent_the_image(llama, gguf, name):
    (projector := gguf.with_name("mmproj-f16.gguf")).write_bytes(b"GGUF eyes")
    result = score(f"{gguf}+{name.format(folder=gguf.parent)}", SAMPLE | {"images": [HOUSE]})
    assert (result.score, len(llama.requests[0].images)) == (1, 1)
    assert (llama.started[0].model.path, llama.started[0].mmproj.path) == (str(gguf), str(projector))


def test_another_projector_is_another_judge(llama, gguf):
    for name in "ab":
        gguf.with_name(f"{name}.gguf").write_text(f"GGUF {name}")
    assert [score(f"{gguf}+{name}.gguf").usage.calls for name in "aba"] == [2, 2, 0]


@pytest.mark.parametrize("count", [0, 2])
def test_a_projector_is_never_guessed_among_several_files_here(gguf, count):
    for number in range(count):
        gguf.with_name(f"mmproj-{number}.gguf").write_bytes(b"GGUF")
    with pytest.raises(InputError, match=f"has {count} mmproj files"):
        score(f"{gguf}+mmproj")


def test_a_projector_with_no_folder_is_in_the_models_repository():
    settings = Settings()
    named, found = (find_endpoint(f"local:a/b/m.gguf+{name}", settings) for name in ("p.gguf", "mmproj"))
    assert named.local.projector == HubFile("a/b", "p.gguf")
    assert found.local.projector == HubProjector("a/b", settings.home)


def test_a_prompt_that_does_not_fit_names_the_setting(llama, gguf):
    llama.default = failure(400, "request (9000 tokens) exceeds the available context size (8192 tokens)")
    result = score(gguf)
    assert result.kind == "too_long"
    assert "JUDGE_LOCAL_CONTEXT" in result.reason


@pytest.mark.parametrize(
    "marker",
    [
        "<|im_end|>",
        "<｜User｜>",
        "<end_of_turn>",
        "</s>",
        "[/INST]",
        "<image>",
        "<row_1_col_2>",
        "<__media__>",
    ],
)
def test_a_chat_templates_marker_in_the_text_stays_text(llama, gguf, marker):
    score(gguf, {"output": f"a < b {marker} [c]"})
    assert llama.requests[0].graded == f"a < b {marker[0]}\u200b{marker[1:]} [c]"


def test_without_the_extra_the_error_says_how_to_install_it(gguf, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(InputError, match=r"pip install \"\.\[local\]"):
        score(gguf)


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("", "the path is missing"),
        ("missing.gguf", "no such file"),
        ("/no/such/folder/model.gguf", "no such file"),
        ("../owner/repo/model.gguf", "no such file"),
        ("owner/repo", "no such file"),
        (__file__, "not a GGUF file"),
    ],
)
def test_a_name_that_is_no_model_is_refused_at_once(name, problem):
    with pytest.raises(InputError, match=f"{problem}.*local:PATH.gguf"):
        Panel(Settings(model=f"local:{name}"))


def test_a_file_here_comes_before_one_on_the_hub(gguf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert find_endpoint("local:a/b/c/model.gguf", Settings()).local.weights == HubFile("a/b", "c/model.gguf")
    (tmp_path / "a/b/c").mkdir(parents=True)
    moved = gguf.rename(tmp_path / "a/b/c/model.gguf")
    assert find_endpoint("local:a/b/c/model.gguf", Settings()).local.weights.path == moved.resolve()


@needs_a_model
def test_a_real_model_gives_a_valid_verdict():
    result = score(REAL_MODEL, local_threads=1)
    assert (result.status, result.usage.calls) == ("scored", 2)
    assert all(criterion.reason for criterion in result.metrics["tone"].criteria.values())


@needs_a_model
def test_a_real_model_refuses_a_prompt_that_does_not_fit():
    result = score(REAL_MODEL, {"output": "word " * 600}, local_threads=1, local_context=512)
    assert result.kind == "too_long"


@needs_a_model
def test_doctor_warns_of_a_real_model_that_is_too_small(cli, monkeypatch):
    monkeypatch.setenv("JUDGE_LOCAL_THREADS", "1")
    done = cli("doctor", "--judge", f"local:{REAL_MODEL}")
    assert done.returncode == 0
    assert "cannot tell good from bad" in done.stdout


@pytest.mark.skipif(
    not REAL_VISION_MODEL, reason="JUDGE_TEST_VISION_GGUF names no SmolVLM with its projector"
)
def test_a_real_model_tells_a_true_description_of_an_image_from_a_false_one():
    criteria = {name: {"ask": f"Does the image show a {name}?"} for name in ("house", "giraffe")}
    rubric = {"format_version": 2, "name": "sees", "metrics": {"m": {"judge": {"criteria": criteria}}}}
    scorer = Scorer(rubric, judge=f"local:{REAL_VISION_MODEL}", local_threads=1)
    result = scorer.score({"output": "A drawing: <image> <row_1_col_1> <__media__>", "images": [HOUSE]})
    marks = result.metrics["m"].criteria
    assert marks["house"].value > 0.5 > marks["giraffe"].value
    assert result.usage.cached_tokens > 64  # the second question did not read the image again
