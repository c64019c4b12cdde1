import io
import json
import sys
from pathlib import Path

import pytest

from judge_service import Scorer
from judge_service.errors import InputError
from judge_service.readers import read_samples
from judge_service.sample import SavedScore
from tests.readers import shapes
from tests.readers.saving import EXAMPLES, fields, read

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def test_evalscope_predictions_take_targets_from_the_reviews_beside_them(save):
    cut_off = shapes.prediction(0, shapes.THOUGHT[:1], "max_tokens")
    path = save([shapes.prediction(1), cut_off, shapes.prediction(2)], "predictions/model/task.jsonl")
    save([shapes.review(0, "A", 0), shapes.review(1, "B", 1)], "reviews/model/task.jsonl")
    source = read_samples(path, has_options=True)
    first, second, third = source
    assert (first.id, first.output, first.reasoning, first.target) == (1, "ANSWER: B", "Perhaps A.", "B")
    assert (first.choices, first.metadata) == (["red", "blue"], {"level": 2})
    assert first.saved_score == SavedScore(tool="EvalScope", value=1, answer="B")
    assert (second.output, second.truncated, third.kind) == ("", True, "bad_sample")
    assert source.files[1].parts[-3] == "reviews"
    with pytest.raises(InputError, match="no targets"):
        read(path, needs_target=True, siblings=False)


def test_evalscope_repeats_are_attempts_at_one_question(save):
    assert fields(read(save([shapes.review(index, "B", 1, group=0) for index in (0, 1)])), "id") == [0, 0]
    copies = [{"id": n, "group_id": n // 2, "input": [{"id": n, "content": f"Q{n // 2}"}]} for n in range(4)]
    assert fields(read(save([copy | {"output": "B"} for copy in copies])), "id") == [0, 0, 1, 1]


def test_an_inspect_log_gives_replies_verdicts_and_failures(save):
    failed = shapes.inspect_sample(2, output={"choices": []}, error={"message": "Rate limit"}, scores=None)
    log = {"status": "error", "eval": {}, "samples": [shapes.inspect_sample(1), failed], "reductions": [{}]}
    source = read_samples(save(log))
    sample, gap = source
    assert (sample.input, sample.output, sample.target) == ("Which?", "ANSWER: B", "B")
    assert sample.saved_score == SavedScore(tool="Inspect", value=1, answer="B")
    assert (gap.kind, gap.id, "Rate limit" in gap.reason) == ("generation_failed", 2, True)
    assert "did not finish" in source.notes[0]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_eval_zip_is_read_in_order_of_id_and_epoch(save, method):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr("header.json", '{"status": "success"}')
        for id, epoch in [(10, 1), (2, 2), (2, 1)]:
            sample = shapes.inspect_sample(id, epoch, output=shapes.completion(f"epoch {epoch}"))
            archive.writestr(f"samples/{id}_epoch_{epoch}.json", json.dumps(sample))
    rows = read(save(packed.getvalue()))
    assert fields(rows, "id", "output") == [(2, "epoch 1"), (2, "epoch 2"), (10, "epoch 1")]


def test_the_harness_rows_for_each_filter_are_one_sample(save):
    source = read_samples(
        save([shapes.harness_row(id, sieve) for sieve in ("strict", "loose") for id in (0, 1)]),
        needs_target=True,
    )
    assert fields(source, "id", "output", "target", "input_text", "metadata") == [
        (id, "It is 18.", "18", "Sum?", {"topic": "sums"}) for id in (0, 1)
    ]
    assert fields(source, "saved_score") == [SavedScore(tool="lm-eval (strict)", value=0)] * 2
    assert source.total == 2


def test_two_harness_tasks_in_one_file_keep_their_questions_apart(save):
    rows = [shapes.harness_row(0), shapes.harness_row(0, "none", doc_hash="other", resps=[["a", "b"]])]
    assert fields(read(save(rows)), "id") == [0, "0-other", "0-other"]


def test_log_likelihoods_are_refused(save):
    with pytest.raises(InputError, match="log-likelihoods and no generated text"):
        read(save([shapes.harness_row(0, resps=[[["-4.2", "False"]], [["-1.5", "True"]]])]))


def test_the_mapping_overrides_a_known_layout(save):
    rows = read(save([shapes.harness_row(0)]), mapping={"output": "filtered_resps.0", "id": "doc_hash"})
    assert fields(rows, "id", "output") == [("hash0", "[invalid]")]


def test_lmms_eval_gives_its_verdict_images_and_category(save):
    (sample,) = read(save([shapes.LMMS]))
    assert (sample.id, sample.output, sample.images, sample.metadata) == (
        3,
        "Yes",
        ["a.png"],
        {"category": "code"},
    )
    assert sample.saved_score.value == 1


def test_opencompass_predictions_and_results_are_read(save):
    assert fields(read(save({"4": shapes.OPENCOMPASS}), needs_target=True), "id", "input_text", "target") == [
        ("4", "Sum?", "18")
    ]
    row = {
        "prompt": "Sum?",
        "origin_prediction": "It is 8",
        "predictions": "8",
        "references": "18",
        "correct": False,
    }
    (sample,) = read(save({"accuracy": 0, "details": {"type": "GEN", "0": row}}))
    assert (sample.output, sample.target, sample.saved_score.value) == ("It is 8", "18", 0)


def test_batch_output_gives_text_from_each_endpoint_and_both_kinds_of_failure(save):
    items = [
        {"type": "reasoning", "summary": [{"text": "A?"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "three"}]},
    ]
    lines = [
        shapes.batch_line("a", shapes.completion("one")),
        shapes.batch_line("b", {"choices": [{"text": "two", "finish_reason": "length"}]}),
        shapes.batch_line("c", {"output": items, "error": None}),
        shapes.batch_line("d", {"error": {"message": "Too long."}}, status=400),
        {"custom_id": "e", "response": None, "error": {"code": "batch_expired"}},
    ]
    requests = [{"custom_id": id, "body": {"messages": shapes.CHAT["messages"][:1]}} for id in "edcba"]
    rows = read(save(lines), dataset=save(requests, "input"))
    assert fields(rows[:3], "id", "output", "truncated") == [
        ("a", "one", False),
        ("b", "two", True),
        ("c", "three", False),
    ]
    assert fields(rows[3:], "id") == ["generation_failed"] * 2
    assert (rows[0].input_text, "Too long." in rows[3].reason) == (shapes.PROMPT, True)


def test_a_conversations_last_turn_is_the_output(save):
    unanswered = shapes.CHAT | {"messages": shapes.CHAT["messages"][:1]}
    rows = read(save([shapes.CHAT, unanswered]))
    assert fields(rows, "input_text", "output", "target") == [(shapes.PROMPT, "B", "B"), "generation_failed"]
    shared = {"conversations": [{"from": "human", "value": "Q"}, {"from": "gpt", "value": "A"}]}
    assert fields(read(save([shared])), "input_text", "output") == [("Q", "A")]


def test_mmlu_pros_own_reading_is_a_verdict_and_a_stray_string_a_broken_row(save):
    sample, gap = read(save(json.dumps([shapes.MMLU_PRO, "other"])))
    assert (sample.id, sample.output, sample.target, sample.metadata) == (
        70,
        "It is (B).",
        "B",
        {"category": "art"},
    )
    assert sample.saved_score == SavedScore(tool="MMLU-Pro", value=0, answer="A")
    assert gap.reason.startswith("run: row 2: ")


def test_gaokaos_key_is_taken_out_of_its_list(save):
    (sample,) = read(save({"prompt": "...", "example": [shapes.GAOKAO]}), has_options=True)
    assert (sample.output, sample.target, sample.choices) == ("【答案】AB", "AB", ["red", "blue"])
    assert (sample.saved_score.value, sample.metadata) == (0, {})


def test_a_predicted_answer_is_passed_on_unaltered_and_a_blank_is_empty(save):
    answers = ["a", " B", "", "  ", None, 1, ["A"]]
    rows = [{"id": id, "predicted_answer": answer, "reasoning": " "} for id, answer in enumerate(answers)]
    samples = read(save({"predictions": [*rows, {"id": 9}]}))
    assert fields(samples, "output") == ["a", " B", "", "", "", "1", '["A"]', ""]
    assert set(fields(samples, "reasoning")) == {None}


def test_general365_variants_join_their_own_rows(save):
    key = [
        {"id": id, "question": "Q", "answer": id, "answer_type": "number", "float_round": 2}
        for id in ("6", "6-1")
    ]
    outputs = [{"question_id": id, "model_response": "x"} for id in ("6-1", 6)]
    rows = read(save(outputs), dataset=save(key, "key"))
    assert fields(rows, "target") == ["6-1", "6"]
    assert rows[0].metadata == {"answer_type": "number", "float_round": 2}


def test_mia_responses_join_by_image_and_error_is_a_failure(save):
    outputs = [
        {"question_id": "images/boat.png", "prompt": "", "text": "A boat."},
        {"url": "images/house.png", "prompt": "", "text": "error"},
    ]
    sample, gap, *missing = read(save(outputs), dataset=EXAMPLES / "mia-dataset.json")
    assert (sample.images, sample.input) == (["images/boat.png"], sample.metadata["instruction"])
    assert set(sample.metadata) == {"instruction", "type", "components", "component_weight", "component_type"}
    assert (gap.kind, gap.metadata["type"], len(missing)) == ("generation_failed", "basic", 6)


def test_kinas_responses_are_attempts_and_their_thinking_is_not_the_output(save):
    responses = [{"content": "ANSWER: E", "reasoning": "A?"}, {"content": None, "reasoning": "ANSWER: E"}]
    rows = read(save([{"id": 0, "responses": responses}]), dataset=EXAMPLES / "kina-dataset.json")[:2]
    assert fields(rows, "id", "output", "target") == [(0, "ANSWER: E", "E"), (0, "", "E")]
    assert rows[0].metadata["discipline"].startswith("Science/")


def test_our_results_give_back_their_samples_and_gaps(save):
    source = read_samples(save([{"response": "B", "answer": "B"}, {"response": None}]))
    results = "".join(result.model_dump_json() + "\n" for result in Scorer("mcq").score_many(source))
    rows = read(save(results, "results"))
    assert (rows[0], rows[1].kind, rows[1].id) == (next(iter(source)), "generation_failed", 1)


@pytest.mark.parametrize(
    ("name", "dataset", "layout", "count"),
    [
        ("kina.jsonl", None, "samples", 10),
        ("kina-results.jsonl", "kina-dataset.json", "KINA results", 40),
        ("siqa.jsonl", None, "samples", 10),
        ("turkish-submission.json", "turkish-dataset.json", "a submission of predicted answers", 10),
        ("general365_results.json", None, "General365 results", 10),
        ("mia-responses.jsonl", "mia-dataset.json", "MIA-Bench responses", 8),
        ("mcq.csv", None, 'a table (CSV), with output "response" and target "answer"', 10),
        ("math.jsonl", None, "samples", 10),
    ],
)
def test_each_example_is_recognised_and_whole(name, dataset, layout, count):
    source = read_samples(Path(EXAMPLES, name), dataset=dataset and EXAMPLES / dataset)
    assert (source.layout, source.total, source.notes) == (layout, count, [])
    assert all(sample.target or sample.images for sample in source)
