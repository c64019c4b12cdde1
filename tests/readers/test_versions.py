"""The same tools' files, as their other versions and scripts save them."""

import json

import pytest

from judge_service import Scorer
from judge_service.errors import InputError
from judge_service.readers import read_samples
from tests.readers import shapes
from tests.readers.saving import fields, read


def scores(path, rubric="mcq"):
    source = read_samples(path, has_options=True, needs_target=True)
    return [result.score for result in Scorer(rubric, metrics="accuracy").score_many(source)]


def verdicts(rows):
    return [row.saved_score.value for row in rows]


def test_early_evalscope_takes_the_reviews_gold_and_else_the_datasets_row(save):
    predictions = save([shapes.early_answer(0, "A", "blue"), shapes.early_answer(1, "B")], "predictions/m/t")
    assert scores(predictions) == [1, 0, 0]
    reviews = [shapes.early_answer(1, "B", gold="B"), shapes.early_answer(0, "A", "blue", gold="B")]
    assert scores(save(reviews, "reviews/m/t")) == [1, 0, 1]
    assert (scores(predictions), verdicts(read(predictions))) == ([0, 1, 1], [0, 0, 1])
    assert fields(read(predictions), "id") == [0, 0, 1]


def test_kinas_results_hold_their_own_key(save):
    path = save([shapes.kina_row(0, "blue", "A")])
    assert scores(path, "kina") == [1, 0]
    assert read(path)[0].metadata["discipline"] == "Art/Hue"


def test_a_resumed_kina_run_counts_only_the_row_that_replaced_an_unfinished_one(save):
    rows = [shapes.kina_row(0, "B", None), shapes.kina_row(1, "B", None), shapes.kina_row(0, "A", "A")]
    source = read_samples(save(rows))
    assert fields(source, "id", "output") == [(1, "B"), "generation_failed", (0, "A"), (0, "A")]
    assert (source.total, source.notes) == (4, ["Unfinished rows that a resumed run replaced: 1."])


def test_harness_rows_that_do_not_name_their_filter_are_still_one_sample(save):
    row = shapes.harness_row(0, arguments=[["Sum?", {"until": []}]])
    del row["filter"], row["metrics"], row["doc_hash"]
    rows = read(save(json.dumps([row, row | {"exact_match": 1.0}])))
    assert (fields(rows, "input", "output"), verdicts(rows)) == ([("Sum?", "It is 18.")], [0])


def test_early_lmms_eval_has_its_prompt_in_the_arguments(save):
    row = shapes.harness_row(0, arguments=[shapes.PROMPT, {}, 0], resps=[["blue"]], target="B")
    path = save({"args": {}, "model_configs": {}, "logs": [row]})
    assert (read_samples(path).layout, scores(path)) == ("lmms-eval samples", [1])


def test_an_early_inspect_log_has_one_score(save):
    sample = shapes.inspect_sample(1, scores=None, score={"value": "I"})
    assert verdicts(read(save({"status": "success", "samples": [sample]}))) == [0]


@pytest.mark.parametrize(
    "details",
    [
        {
            "0": {"pred": "B", "refr": "B", "is_correct": True},
            "1": {"pred": "", "refr": "B", "is_correct": False},
        },
        [{"example_abbr": "t_0", "pred": ["B", None], "answer": ["B", "B"], "correct": [True, False]}],
    ],
)
def test_the_details_of_opencompass_evaluators(save, details):
    path = save({"accuracy": 50, "details": details})
    assert scores(path) == verdicts(read(path)) == [1, 0]
    assert "as OpenCompass read them" in read_samples(path).notes[0]


@pytest.mark.parametrize(
    "row",
    [
        {"label: A": {"PPL": 1.2}, "prediction": "A", "gold": "A"},
        {"origin_prediction": {"A": {"PPL": 1.2}}, "predictions": "A", "references": "A"},
    ],
)
def test_opencompass_perplexities_are_refused(save, row):
    with pytest.raises(InputError, match="log-likelihoods and no generated text"):
        read(save({"0": row}))


def test_mmlu_pro_rows_from_different_scripts_share_a_file(save):
    row = {name: value for name, value in shapes.MMLU_PRO.items() if name != "generated_text"}
    rows = [row | {"generated_text": "B"}, row | {"model_outputs": "A"}, row | {"response": "B"}]
    assert scores(save(rows)) == [1, 0, 1]


@pytest.mark.parametrize(
    "extra",
    [{"reasoning": 5}, {"reasoning": ["a", "b"]}, {"images": 5}, {"predicted_answer": "Error code: 500 - x"}],
)
def test_nothing_in_a_submission_takes_a_wrong_answer_out_of_the_mean(save, extra):
    path = save({"predictions": [{"id": 1, "predicted_answer": "A", "correct_answer": "B"} | extra]})
    assert scores(path, "turkish-reasoning") == [0]
