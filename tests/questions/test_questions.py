"""Which rows belong together: in one file, against a dataset, between runs and in joined results."""

import json
from pathlib import Path
from random import Random

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service import Client, Scorer
from judge_service.errors import InputError
from judge_service.readers import read_samples
from judge_service.report import summarize
from judge_service.report.run_comparison import compare_runs
from judge_service.sample import question_id
from tests.report import made
from tests.report.conftest import command  # noqa: F401
from tests.report.made import ERROR, SKIPPED, result, results

HERE = Path(__file__).parent
ANIMALS = ["otter", "heron", "camel", "gecko", "bison", "moose", "viper", "raven"]
RIVERS = ["Nile", "Volga", "Rhine", "Congo", "Indus", "Loire", "Tiber", "Yukon"]
TURKISH = ["Su samuru", "Balıkçıl", "Deve", "Keler", "Yaban sığırı", "Geyik", "Engerek", "Kuzgun"]
KEYS, OTHER_KEYS = "ABCDBADC", "CABBDCAA"
EATS, FLOWS = [f"What does the {name} eat?" for name in ANIMALS], [f"Where is {name}?" for name in RIVERS]


def rows(texts, targets=None, **fields):
    return [
        {"id": at, "input": text, "output": "ANSWER: A", "target": targets and targets[at], **fields}
        for at, text in enumerate(texts)
    ]


def lines(name):
    return [json.loads(line) for line in (HERE / name).read_text().splitlines()]


@pytest.fixture
def save(tmp_path):
    def write(name, records):
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        return tmp_path / name

    return write


@pytest.fixture
def run(command):  # noqa: F811
    return command


ONE_FILE = {
    "attempts": (rows(EATS, KEYS) * 2, 8),
    "a prompt": (rows(EATS) + rows([f"Q: {EATS[0]} A: Fish.\nQ: {text}\nA:" for text in EATS]), 8),
    "a paraphrase": (rows(EATS) + rows([f"Name the food of a {name}." for name in ANIMALS]), 8),
    "a translation, by its targets": (rows(EATS, KEYS, task="en") + rows(TURKISH, KEYS, task="tr"), 8),
    "a translation, by its label": (rows(EATS, lang="en") + rows(TURKISH, lang="tr"), 8),
    "translated targets": (rows(EATS, ANIMALS, lang="en") + rows(TURKISH, TURKISH, lang="tr"), 8),
    "another script": (rows(EATS) + rows([f"{name}吃什么" for name in "獭鹭驼虎牛鹿蛇鸦"]), 8),
    "wordings side by side": (sorted(rows(EATS) + rows(TURKISH), key=lambda row: row["id"]), 8),
    "shuffled options": (
        rows(EATS, "A" * 8, choices=["x", "y"]) + rows(EATS, "B" * 8, choices=["y", "x"]),
        8,
    ),
    "another order": (rows(EATS) + rows(EATS[::-1]), 8),
    "subjects": (rows(EATS, subject="zoology") + rows(FLOWS, subject="geography"), 16),
    "subjects with one key": (rows(EATS, KEYS, subject="zoology") + rows(FLOWS, KEYS, subject="rivers"), 16),
    "subjects with no text": (
        rows([None] * 8, "A" * 8, topic="x") + rows([None] * 8, "A" * 8, topic="y"),
        16,
    ),
    "targets": (rows(EATS, KEYS) + rows(FLOWS, OTHER_KEYS), 16),
    "targets with no text": (rows([None] * 8, KEYS) + rows([None] * 8, OTHER_KEYS), 16),
    "one collision": (rows(EATS, KEYS) + rows(FLOWS[:1], OTHER_KEYS), 9),
}


@pytest.mark.parametrize(("given", "questions"), ONE_FILE.values(), ids=ONE_FILE)
def test_a_files_evidence_says_which_rows_are_one_question(save, given, questions):
    ids = [sample.id for sample in read_samples(save("run.jsonl", given))]
    assert len(set(ids)) == questions
    assert [scored.id for scored in Scorer("mcq").score_many(given)] == ids


@given(st.integers(0, 1000), st.integers(2, 4))
def test_shuffled_copies_of_a_run_are_attempts_at_its_questions(seed, copies):
    random, asked = Random(seed), {}
    given = [row for _ in range(copies) for row in rows(random.sample(EATS, 8), "A" * 8)]
    for scored in Scorer("mcq").score_many(given):
        assert asked.setdefault(scored.id, scored.sample.input) == scored.sample.input
    assert len(asked) == 8


@pytest.mark.parametrize(("match_by", "questions"), [("id", 8), ("question", 16)])
def test_what_the_file_does_not_settle_is_asked_once(cli, run, save, tmp_path, match_by, questions):
    file, out = save("run.jsonl", rows(EATS, "A" * 8) + rows(FLOWS, "A" * 8)), tmp_path / "out.jsonl"
    done = run("score", file, "-r", "mcq")
    assert (done.code, "id 0 asks both" in done.err, f"--match-by {match_by}" in done.err) == (2, True, True)
    done = cli("score", file, "-r", "mcq", "--match-by", match_by, "--out", out, "--json")
    assert json.loads(done.stdout)["questions"] == run("report", out, "--json").json["questions"] == questions


def test_ids_that_restart_give_one_result_through_every_door(cli, start_service, monkeypatch):
    monkeypatch.setattr("judge_service.client.BATCH_SAMPLES", 50)
    report = json.loads(cli("score", HERE / "ids-restart.jsonl", "-r", "mcq", "--json").stdout)
    assert (report["questions"], report["score"]["mean"]) == (110, pytest.approx(10 / 110))
    client, given = Client(start_service()), lines("ids-restart.jsonl")
    assert client.score_many("mcq", given) == Scorer("mcq").score_many(given)
    unclear = rows(EATS, "A" * 8) + rows(FLOWS, "A" * 8)
    with pytest.raises(InputError, match="match_by"):
        client.score_many("mcq", unclear)
    assert client.score_many("mcq", unclear, match_by="id") == Scorer("mcq", match_by="id").score_many(
        unclear
    )


@pytest.mark.parametrize("prompt", ["{}", "Q: What is 3 plus 3?\nA: 6\n\nQ: {}\nA:"])
def test_outputs_that_number_a_dataset_otherwise_join_by_the_question(save, prompt):
    given = [row | {"input": prompt.format(row["input"])} for row in lines("reversed-ids.jsonl")]
    source = read_samples(save("run.jsonl", given), dataset=HERE / "reversed-ids-dataset.jsonl")
    report = summarize(Scorer("math").score_many(source))
    assert (report.score.mean, report.questions, source.missing) == (1, 20, 0)


@pytest.mark.parametrize("texts", [TURKISH, [f"Q: {EATS[0]} Now name a {name}'s food." for name in ANIMALS]])
def test_reworded_outputs_join_their_dataset_by_id(save, texts):
    source = read_samples(save("run.jsonl", rows(texts)), dataset=save("key.jsonl", rows(EATS, KEYS)))
    assert "".join(sample.target for sample in source) == KEYS
    # Nothing in these translations confirms their ids.
    assert ["by id alone" in note for note in source.notes] == [True] * (texts is TURKISH)


def sums(template, start=1000):
    return [template.format(name, start + 7 * at, start + 90 + at) for at, name in enumerate(ANIMALS)]


HAS = "The {} has {:,} eggs and finds {:,} more. How many has it now?"
SHOTS = "Answer in 50 words. Q: What is 3 plus 4? A: 7. Q: "


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        (sums(HAS, 20), sums(HAS)),
        (sums(SHOTS + HAS, 20), sums(HAS)),
        (sums("{}有{}个蛋，又找到{}个。", 20), sums(HAS)),
        (sums(HAS, 20)[:1], sums(HAS)[:1]),
        (["What is 2 + 2?", "Name the smallest prime."], ["What is the capital?", "How many legs has it?"]),
        (FLOWS[:1], EATS[:1]),
        (FLOWS[:4], EATS[:4]),
        (["Где течёт Нил?"], ["Что ест выдра?"]),
    ],
)
def test_other_numbers_or_another_topic_are_no_rewording(run, save, given, asked):
    files = save("run.jsonl", rows(given)), save("key.jsonl", rows(asked, KEYS))
    with pytest.raises(InputError, match=r"id 0 asks both .*match_by"):
        read_samples(files[0], dataset=files[1])
    done = run("versus", *files, "--dry-run", "--judge", "openai/x")
    assert (done.code, "id 0 asks both" in done.err, "--match-by id" in done.err) == (2, True, True)


@pytest.mark.parametrize("size", [1, 2, 8])
@pytest.mark.parametrize(
    "given",
    [
        sums("Add {2} eggs to the {1} that the {0} has."),
        sums(SHOTS + "Add {2} eggs to the {1} that the {0} has."),
        sums(SHOTS + "The {} has some eggs, and finds ninety more than that."),
        [text.replace(",", ".") for text in sums("Hayvanın {1:,} yumurtası var ve {2:,} tane daha buldu.")],
        [text.translate({48 + at: 0x660 + at for at in range(10)}) for text in sums("لديه {1} ووجد {2}")],
    ],
)
def test_a_rewording_that_keeps_the_numbers_joins(save, given, size):
    dataset = save("key.jsonl", rows(sums(HAS)[:size], KEYS))
    source = read_samples(save("run.jsonl", rows(given[:size])), dataset=dataset)
    assert "".join(sample.target for sample in source) == KEYS[:size]


@pytest.mark.parametrize("prompt", ["Use {size} words. {text}", "Q: What is {size}{at}? A: That. Q: {text}"])
def test_the_numbers_in_two_runs_prompts_are_not_their_questions(prompt):
    def run_with(size):
        texts = [prompt.format(size=size, at=at, text=text) for at, text in enumerate(EATS)]
        return str(size), asking(texts, [1] * 8, [None] * 8)

    assert compare_runs([run_with(50), run_with(99)]).comparisons[0].n == 8


@pytest.mark.parametrize(
    "given", [rows(FLOWS, OTHER_KEYS), rows([f"Name the food of a {name}." for name in ANIMALS[::-1]])]
)
def test_outputs_to_other_questions_than_the_datasets_are_refused(save, given):
    files = {"path": save("run.jsonl", given), "dataset": save("key.jsonl", rows(EATS, KEYS))}
    with pytest.raises(InputError, match=r"id 0 asks both .*match_by"):
        read_samples(**files)
    assert "".join(sample.target for sample in read_samples(**files, match_by="id")) == KEYS


@pytest.mark.parametrize("ids", ["shared", "own", "none"])
def test_each_model_has_its_own_score(ids):
    given = lines("two-models.jsonl")
    given = [
        row | {"id": {"shared": row["id"], "own": at, "none": None}[ids]} for at, row in enumerate(given)
    ]
    scored = Scorer("mcq").score_many(given)
    report = summarize(scored)
    assert {name: own.score.mean for name, own in report.models.items()} == {"good": 1, "bad": 0}
    assert (report.score.mean, report.attempts, report.models["good"].attempts) == (None, None, None)
    assert (report.groups["model"]["good"].mean, scored[0].model) == (1, "good")


@pytest.mark.parametrize("texts", [EATS, ["Which fuel does it take?"] * 8])
def test_a_cars_model_splits_nothing(texts):
    given = [row | {"model": ["Golf", "Civic"][row["id"] % 2]} for row in rows(texts, KEYS)]
    report = summarize(Scorer("mcq").score_many(given))
    assert (report.models, report.score.mean) == (None, 0.25)


def answers_of(name_in, names=("good", "bad"), ids=True):
    """Two models' rows, of which the first is always right."""
    return [
        row | {"id": row["id"] if ids else None, "output": output} | name_in(name, output)
        for name, output in zip(names, ("ANSWER: A", "ANSWER: B"), strict=True)
        for row in rows(EATS, "A" * 8)
    ]


def means(samples):
    report = summarize(Scorer("mcq").score_many(samples))
    return {name: own.score.mean for name, own in (report.models or {}).items()}


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize(
    "key", ["model name", "modelName", "model_path", "engine", "system", "System", "model_version", "ckpt"]
)
def test_a_model_may_be_named_under_other_keys(save, key, ids):
    given = answers_of(lambda name, _: {key: name}, ("gpt-4o mini", "Our System"), ids)
    path, dataset = save("run.jsonl", given), save("key.jsonl", rows(EATS, "A" * 8))
    for samples in (given, read_samples(path), read_samples(path, dataset=dataset)):
        assert means(samples) == {"gpt-4o mini": 1, "Our System": 0}


@pytest.mark.parametrize(
    "response",
    [
        lambda name, text: {"model": name, "choices": [{"message": {"role": "assistant", "content": text}}]},
        lambda name, text: {"model": name, "role": "assistant", "content": [{"type": "text", "text": text}]},
        lambda name, text: {
            "modelVersion": name,
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}],
        },
    ],
)
def test_a_saved_response_names_its_model_unless_a_column_does(save, response):
    given = answers_of(lambda name, text: {"output": response(name, text)})
    assert means(read_samples(save("run.jsonl", given))) == {"good": 1, "bad": 0}
    given = answers_of(lambda name, text: {"output": response("same", text), "model_name": name})
    assert means(read_samples(save("run.jsonl", given))) == {"good": 1, "bad": 0}


@pytest.mark.parametrize(
    "given",
    [
        answers_of(lambda name, _: {"system": name}, ("Be brief", "Think step by step")),
        answers_of(lambda name, _: {"system": name}, ("Hurry.", "请简短回答")),
        rows(EATS, KEYS, engine="V8"),
        rows(EATS, KEYS, engine="V8") + rows(FLOWS, OTHER_KEYS, engine="V6"),
        rows(EATS, "A" * 8, engine="V8") + rows(EATS, "B" * 8, engine="V6"),
        rows(EATS, KEYS, output={"model": "Golf", "text": "A car"}),
    ],
)
def test_a_system_prompt_or_a_cars_engine_names_no_model(save, given):
    for samples in (given, read_samples(save("run.jsonl", given))):
        assert {scored.model for scored in Scorer("mcq").score_many(samples)} == {None}


def test_one_model_lacks_a_question_of_the_dataset_that_another_answered(save):
    given = answers_of(lambda name, _: {"system": name})[:-1]
    assert read_samples(save("run.jsonl", given), dataset=save("key.jsonl", rows(EATS, KEYS))).missing == 1


def unnumbered(texts, **columns):
    return [
        {"prompt": text, "output": f"Reply {at}"} | {name: values[at] for name, values in columns.items()}
        for at, text in enumerate(texts)
    ]


NO_IDS = {
    "completions": (unnumbered("aaab", target="1112"), "0003"),
    "in rounds, each with its seed": (unnumbered("abab", seed=[1, 1, 2, 2], latency=[3, 4, 5, 6]), "0101"),
    "one question": (unnumbered("aaa", target="111"), "000"),
    "one instruction": (unnumbered("aaa"), "012"),
    "other targets": (unnumbered("aaaab", target="ynyny"), "01234"),
    "other passages": (unnumbered("aab", contexts=[["x"], ["y"], ["z"]]), "012"),
    "other documents": (unnumbered("aab", doc_no=[1, 2, 3]), "012"),
    "two models": (unnumbered("aaaa", target="1111", model="xxyy"), "0022"),
}


@pytest.mark.parametrize(("given", "questions"), NO_IDS.values(), ids=NO_IDS)
def test_rows_with_no_ids_keep_their_indexes_and_name_their_first_attempt(save, given, questions):
    scorer, indexes = (
        Scorer({"name": "r", "metrics": {"any": {"rule": {"contains": "Reply"}}}}),
        range(len(given)),
    )
    for samples in (given, read_samples(save("run.jsonl", given))):
        scored = scorer.score_many(samples)
        assert [(each.id, each.attempt) for each in scored] == [(index, 0) for index in indexes]
        assert "".join(question_id(each.id, each.sample.metadata) for each in scored) == questions
    apart = read_samples(save("run.jsonl", given), match_by="id")
    assert [question_id(row.id, row.metadata) for row in apart] == list(map(str, indexes))


def test_completions_with_no_ids_count_as_attempts_in_reports(cli, run, save, tmp_path):
    def completions(outputs):
        return unnumbered([EATS[0]] * 3 + [EATS[1]], output=outputs, target="4447")

    files = [tmp_path / "old.jsonl", tmp_path / "new.jsonl"]
    for out, outputs in zip(files, ("4040", "0440"), strict=True):
        done = cli("score", save("run.jsonl", completions(outputs)), "-r", "math", "--out", out, "--json")
        for report in (json.loads(done.stdout), run("report", out, "--json").json):
            assert (report["questions"], report["score"]["mean"]) == (2, pytest.approx((2 / 3 + 0) / 2))
            assert report["attempts"]
    old, new = (Scorer("math").score_many(completions(outputs)) for outputs in ("4040", "0440"))
    [found] = compare_runs([("old", old), ("new", new)]).comparisons
    assert (found.n, found.unchanged) == (2, 2)
    other = Scorer("math").score_many(unnumbered([FLOWS[0]] * 3 + [FLOWS[1]], target="1112"))
    assert summarize([*old, *other]).questions == 4


@pytest.mark.parametrize(("match_by", "questions"), [(None, 2), ("id", 4)])
def test_a_batch_over_http_has_the_questions_that_python_finds(start_service, match_by, questions):
    given = unnumbered("aaab", target="1112")
    body = {"rubric": "math", "samples": given, "match_by": match_by}
    report = httpx.post(f"{start_service()}/v1/score/batch", json=body, trust_env=False).json()["report"]
    assert report == summarize(Scorer("math", match_by=match_by).score_many(given)).model_dump(mode="json")
    assert report["questions"] == questions


def test_bare_scores_are_given_whatever_the_ids(start_service):
    asked = ["Write a poem about rain.", "Name a fruit.", "Explain gravity.", "Describe Paris."]
    given = [{"id": at % 2, "input": text, "output": "Yes."} for at, text in enumerate(asked)]
    brief = {"name": "brief", "metrics": {"m": {"rule": {"words": {"max": 2}}}}}
    assert [scored.score for scored in Client(start_service()).scores(brief, given)] == [1] * 4


def test_rows_that_each_bring_a_comment_are_questions_of_their_own():
    given = [{"input": "Is it toxic?", "comment": text, "output": "yes", "target": "yes"} for text in "abc"]
    assert summarize(Scorer("math").score_many(given)).questions == 3


@pytest.mark.parametrize("size", [2, 50])
def test_a_client_finds_the_attempts_across_its_batches(start_service, monkeypatch, size):
    monkeypatch.setattr("judge_service.client.BATCH_SAMPLES", size)
    client, given = Client(start_service()), unnumbered("aabbab", target="112213")
    for match_by in (None, "id"):
        scored = client.score_many("math", given, match_by=match_by)
        assert scored == Scorer("math", match_by=match_by).score_many(given)


def test_a_draw_takes_all_the_attempts_of_rows_with_no_ids(save):
    drawn = read_samples(save("run.jsonl", unnumbered("abcabc"))).draw(1)
    assert len({row.input for row in drawn}) == 1 < drawn.total


def test_no_model_is_carried_through_a_gate_by_another(run, tmp_path):
    file = made.save(tmp_path / "out.jsonl", Scorer("mcq").score_many(lines("two-models.jsonl")))
    done = run("report", file, "--min-score", 0.4, "--html", tmp_path / "page.html")
    assert (done.code, "Passed: good" in done.err, "Failed: bad" in done.err) == (1, True, True)
    assert "several models" in run("compare", file, file).err


def test_healthbench_completions_are_attempts_unless_their_criteria_differ():
    from judge_service.attempts import number_attempts
    from judge_service.rubric.catalog import Catalog
    from judge_service.settings import Settings

    asked = [("a", "Calm"), ("a", "Calm"), ("b", "Calm"), ("a", "Calm"), ("a", "Brief")]
    given = [
        {"id": id, "output": f"Reply {at}", "seed": at, "rubrics": [{"criterion": criterion, "points": 1}]}
        for at, (id, criterion) in enumerate(asked)
    ]
    attempts = number_attempts(given, Catalog(Settings()).resolve("healthbench"))
    assert [attempt[:2] for attempt in attempts] == [("a", 0), ("a", 1), ("b", 0), ("a", 2), ("a#2", 0)]


def test_ids_that_only_look_like_turns_hide_no_regression():
    old, new = ([result(f"u-turn-{at}", value, marked=False) for at in range(2, 12)] for value in (1, 0))
    [found] = compare_runs([("old", old), ("new", new)]).comparisons
    assert (found.regression, found.conversations, summarize(old).conversations) == (True, None, None)


@pytest.mark.parametrize("missing", ["count", "zero"])
@pytest.mark.parametrize(("second", "lacking"), [(slice(4, 8), 0), (slice(4, 6), 2)])
def test_joined_shards_lack_only_what_none_has(cli, run, save, tmp_path, missing, second, lacking):
    given = rows(EATS, "A" * 8)
    rubric = save("r.json", [{"name": "r", "missing": missing, "metrics": {"right": {"choice": {}}}}])
    joined = ""
    for shard in (given[:4], given[second]):
        out = tmp_path / "out.jsonl"
        cli(
            "score",
            save("run.jsonl", shard),
            "--dataset",
            save("key.jsonl", given),
            "-r",
            rubric,
            "--out",
            out,
        )
        joined += out.read_text()
    out.write_text(joined)
    done = run("report", out, "--min-score", 0.9, "--json")
    assert (done.json["missing"], done.json["score"]["floor"]) == (lacking, 1 - lacking / 8)
    assert done.code == (1 if lacking else 0)


def test_shards_that_each_count_their_rows_from_0_are_not_attempts(run, tmp_path):
    shards = [*Scorer("mcq").score_many(rows(EATS, KEYS)), *Scorer("mcq").score_many(rows(FLOWS, OTHER_KEYS))]
    assert run("report", made.save(tmp_path / "out.jsonl", shards), "--json").json["questions"] == 16
    assert summarize(shards).questions == 16


def asking(texts, values, targets="A" * 8):
    samples = ({"input": text, "target": target} for text, target in zip(texts, targets, strict=True))
    return [result(at, values[at], sample=sample) for at, sample in enumerate(samples)]


def test_runs_in_another_order_are_compared_by_their_questions():
    values = [1, 1, 1, 0, 0, 0, 0, 0]
    prompts = [f"system: Be brief.\n\nuser: {text}" for text in EATS[::-1]]
    found = compare_runs([("old", asking(EATS, values)), ("new", asking(prompts, values[::-1]))])
    assert (found.comparisons[0].unchanged, "by their questions" in found.warnings[0]) == (8, True)


@pytest.mark.parametrize(("keys", "later_keys"), [("A" * 8, "A" * 8), (KEYS, OTHER_KEYS)])
def test_runs_on_other_questions_are_not_compared_unless_the_user_says_so(keys, later_keys):
    runs = [("old", asking(EATS, [1] * 8, keys)), ("new", asking(FLOWS, [1] * 8, later_keys))]
    with pytest.raises(InputError, match=r"id 0 asks both .*match_by"):
        compare_runs(runs)
    assert compare_runs(runs, match_by="id").comparisons[0].n == 8


def test_a_translated_run_is_compared_by_id():
    found = compare_runs([("old", asking(EATS, [1] * 8, KEYS)), ("new", asking(TURKISH, [1] * 8, KEYS))])
    assert (found.comparisons[0].n, found.warnings) == (8, [])


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ([1] * 60, [1] * 5 + [ERROR] * 55, 1),
        ([0] * 60, [1] * 5 + [ERROR] * 55, 1),
        ([1] * 60, [1] * 5 + [SKIPPED] * 55, 1),
        ([1] * 60, [1] * 45 + [ERROR] * 15, 1),
        ([1] * 60, [ERROR] * 60, 1),
        ([1] * 5 + [ERROR] * 55, [1] * 5 + [0] * 55, 1),
        ([1] * 60, [1] * 58 + [ERROR] * 2, 0),
        ([1] * 50 + [ERROR] * 10, [1] * 50 + [ERROR] * 10, 0),
    ],
)
def test_errors_do_not_pass_the_regression_gate(run, tmp_path, old, new, code):
    files = [made.save(tmp_path / name, results(values)) for name, values in (("old", old), ("new", new))]
    done = run("compare", *files, "--fail-on-regression")
    assert (done.code, "Passed" in done.err) == (code, not code)


def test_shards_with_no_questions_make_no_attempts_of_targets_that_match_by_chance():
    shards = [
        Scorer("mcq").score_many({"output": "A", "target": key} for key in keys)
        for keys in (KEYS, "ABBBDCAA")
    ]
    assert summarize([*shards[0], *shards[1]]).questions == 16


def test_a_fallback_model_that_answers_a_few_common_questions_makes_no_second_run():
    log = [{"id": n, "input": f"Question {n}?", "output": "Hello", "model": "main"} for n in range(40)]
    log += [row | {"id": 40 + row["id"], "model": "fallback"} for row in log[:2]]
    scorer = Scorer({"name": "r", "metrics": {"m": {"rule": {"contains": "Hello"}}}})
    assert summarize(scorer.score_many(log)).score.mean == 1


def test_shards_with_no_questions_keep_the_attempts_that_they_name():
    shards = [rows([None] * 8, keys, trial=trial) for keys in (KEYS, "ABBBDCAA") for trial in range(2)]
    assert summarize(Scorer("mcq").score_many([row for own in shards for row in own])).questions == 16


def test_joined_runs_with_no_questions_get_no_id_that_one_of_them_has():
    def run(*shards):
        return Scorer("mcq").score_many([row for keys in shards for row in rows([None] * 8, keys)])

    assert summarize(run(KEYS, OTHER_KEYS) + run("DDACCBBA", "BCDAABCD")).questions == 32
