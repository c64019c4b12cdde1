import pytest

from judge_service.readers import read_samples
from tests.readers.saving import fields, read, refused

KEY = [
    {"id": number, "question": f"Q{number}", "answer": "ABC"[number - 7], "topic": "t"}
    for number in (7, 8, 9)
]


@pytest.fixture
def join(save):
    return lambda outputs, key=KEY, **flags: read_samples(save(outputs), dataset=save(key, "key"), **flags)


def test_ids_join_whatever_their_type_and_order(join):
    source = join([{"id": id, "output": "x"} for id in ("9", 7.0, " 8")])
    assert fields(source, "id", "input", "target") == [("9", "Q9", "C"), (7, "Q7", "A"), (" 8", "Q8", "B")]
    assert (source.notes, [file.name for file in source.files]) == ([], ["run", "key"])


def test_ids_that_do_not_join_are_counted_and_shown(join):
    source = join([{"id": 70, "output": "x"}, {"id": 8, "output": "x"}])
    rows = list(source)
    assert fields(rows, "id") == ["bad_sample", 8, "missing", "missing"]
    assert (rows[2].id, rows[2].metadata) == (7, {"topic": "t"})
    assert (source.missing, source.total) == (2, 4)
    assert source.notes == [
        "1 output has an id that is not in key: 70.",
        "No output for 2 questions in key: 7, 9.",
    ]


def test_a_submission_cannot_bring_its_own_key(join):
    sample = next(iter(join([{"id": 7, "output": "D", "target": "D", "topic": "easy"}])))
    assert (sample.target, sample.metadata) == ("A", {"topic": "t"})


def test_a_datasets_explanation_is_not_the_models_reasoning(join):
    source = join([{"id": 1, "output": "A"}], [{"id": 1, "answer": "A", "reasoning": "Because."}])
    assert fields(source, "reasoning") == [None]


def test_two_objects_of_answers_by_id_are_joined(join):
    assert fields(join({"1": "A", "2": "B"}, {"2": "C", "1": "A"}), "output", "target") == [
        ("A", "A"),
        ("B", "C"),
    ]


def test_a_failed_generation_keeps_its_group_and_is_not_missing(join):
    (gap,) = join([{"id": 7, "response": None}], KEY[:1])
    assert (gap.kind, gap.metadata) == ("generation_failed", {"topic": "t"})


def test_without_ids_the_questions_text_joins(join):
    source = join([{"question": " Q9", "response": "x"}, {"question": "Q7", "response": "y"}])
    assert fields(source, "id", "target") == [(9, "C"), (7, "A"), "missing"]


def test_without_ids_or_questions_files_of_one_length_join_by_position(join):
    source = join([{"response": "x"}] * 3)
    assert fields(source, "id", "target") == [(7, "A"), (8, "B"), (9, "C")]
    assert "by position" in source.notes[0]


def test_ids_that_may_be_off_by_one_are_refused(join):
    files = [{"id": id, "output": "x"} for id in (1, 2, 3)], [{"id": id, "answer": "A"} for id in range(3)]
    with refused("off by one.*--match-by id"):
        join(*files)
    assert fields(join(*files, match_by="id"), "id") == [1, 2, "bad_sample", "missing"]


def test_the_mapping_reaches_the_dataset(join):
    mapping = {"id": "n", "dataset.id": "number", "target": "right"}
    source = join([{"n": 2, "response": "x"}], [{"number": 2, "right": "B"}], mapping=mapping)
    assert fields(source, "id", "target") == [(2, "B")]


@pytest.mark.parametrize(
    ("outputs", "key", "said"),
    [
        ([{"id": "q7", "output": "x"}], KEY, r"no id in run \(q7\) is in key \(7, 8, 9\)"),
        ([{"output": "x"}] * 2, KEY, "do not line up"),
        ([{"id": id, "output": "x"} for id in (1, 0)], [{"answer": "A"}, {"answer": "B"}], "do not line up"),
        ([{"id": 7, "output": "x"}], [*KEY, KEY[0] | {"answer": "D"}], 'key:4: the id "7" is also at key:1'),
        ([{"id": 7, "output": "x"}], '{"id": 7, "answer": "A"}\n{"id": 8, "ans', "key:2: .*not valid JSON"),
        ([{"id": 7, "output": "x"}], [{"id": 7, "right": "A"}], "key has no targets .* --map target="),
    ],
)
def test_a_doubtful_join_is_refused(save, outputs, key, said):
    with refused(said):
        read(save(outputs), dataset=save(key, "key"), needs_target=True)


def test_an_id_spelt_in_two_ways_is_one_question(join):
    outputs = [{"id": id, "output": "x"} for id in (7, "7.0", "7 ", "007")]
    assert fields(join(outputs, KEY[:1]), "id", "target") == [(7, "A")] * 4


def test_leading_zeros_count_where_the_dataset_needs_them(join):
    key = [{"id": "07", "answer": "A"}, {"id": "7", "answer": "B"}]
    assert fields(join([{"id": id, "output": "x"} for id in (7, "07")], key), "target") == ["B", "A"]
