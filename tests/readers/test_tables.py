import pytest

from judge_service.graders.answer.solution import final_answer
from judge_service.graders.choice.option_list import options_in_prompt
from judge_service.readers import read_samples
from judge_service.sample import parse_sample
from tests.readers.saving import as_csv, fields, read, refused

COLOURS = ["red", "green", "blue"]


def test_our_own_samples_pass_as_they_are(save):
    given = {"id": "7", "output": "B", "target": 1, "choices": ["2", "1"], "gap": 3, "metadata": {"a": 1}}
    assert read(save([given]), has_options=True) == [parse_sample(given)]


def test_a_sample_with_a_question_column_keeps_the_rules_of_samples(save):
    (sample,) = read(save([{"question": "Q", "output": "B", "target": 1}]), has_options=True)
    assert (sample.input, sample.target, sample.metadata) == ("Q", 1, {"question": "Q"})


def test_a_slip_in_a_field_name_is_refused_with_its_id_and_group(save):
    (gap,) = read(save([{"id": 4, "output": "B", "taget": "B", "topic": "x"}]))
    assert (gap.kind, gap.id, gap.metadata) == ("bad_sample", 4, {"topic": "x"})
    assert 'write "target"' in gap.reason


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"response": "x", "answer": "y"}, ("x", "y")),
        ({"output": "x", "answer": "y"}, ("x", "y")),
        ({"Model Output": "x", "Ground-Truth": "y"}, ("x", "y")),
        ({"answer": "x", "gold": "y"}, ("x", "y")),
        ({"response": "x", "answer": "z", "correct_answer": "y"}, ("x", "y")),
        ({"response": "x", "solution": "z", "answer": "y"}, ("x", "y")),
        ({"模型输出": "x", "答案": "y"}, ("x", "y")),
        ({"TAHMİN": "x", "DOĞRU CEVAP": "y"}, ("x", "y")),
        ({"prediction": 12, "answer": "['a', 'b']"}, ("12", ["a", "b"])),
        ({"prediction": "x", "answer": "[1, 2]"}, ("x", "[1, 2]")),
    ],
)
def test_common_column_names_are_understood(save, row, expected):
    assert fields(read(save([row])), "output", "target") == [expected]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ({"response": "x", "prediction": "y"}, "--map output=response or --map output=prediction"),
        ({"output": "x", "Model Answer": "y"}, "--map output='Model Answer'"),
        ({"response": "x", "gold": "y", "reference": "z"}, "--map target=gold"),
        ({"question": "x", "answer": "y"}, "--map output=COLUMN"),
        ({"gpt_response": "x", "answer": "y", "gold": "y"}, "--map output=COLUMN"),
        ({"response": "x"}, "--dataset FILE, or .* --map target=COLUMN"),
    ],
)
def test_what_cannot_be_told_is_asked(save, row, said):
    with refused(said):
        read(save([row]), needs_target=True)


def test_the_mapping_follows_paths_in_json_and_in_cells(save):
    mapping = {"output": "Reply.said[0]", "target": "key", "metadata.topic": "reply.topic"}
    row = {"reply": {"said": ["x"], "topic": "t"}, "key": "y", "response": "other"}
    for content in ([row], as_csv([row | {"reply": '{"said": ["x"], "topic": "t"}'}])):
        rows = read(save(content), mapping=mapping)
        assert fields(rows, "output", "target", "metadata") == [
            ("x", "y", {"response": "other", "topic": "t"})
        ]


@pytest.mark.parametrize(
    ("mapping", "said"), [({"outptu": "a"}, 'did you mean "output"'), ({"output": "b"}, 'columns are "a"')]
)
def test_a_wrong_mapping_is_explained(save, mapping, said):
    with refused(said):
        read(save([{"a": "x"}]), mapping=mapping)


@pytest.mark.parametrize(
    "columns",
    [
        {"options": COLOURS},
        {"options": str(COLOURS)},
        {"options": "red | green | blue"},
        {"options": ["A) red", "B) green", "C) blue"]},
        {"options": {"c": "blue", "a": "red", "b": "green"}},
        {"choices": {"label": list("ABC"), "text": COLOURS}},
        {"options": [{"key": key, "answer": text} for key, text in zip("ABC", COLOURS, strict=True)]},
        {"C": "blue", "B": "green", "A": "red", "D": ""},
        {"Option 1": "red", "Option 2": "green", "Option 3": "blue"},
        {"question": "Which?\nA. red\nB. green\nC. blue\nAnswer with a letter."},
    ],
)
def test_options_are_read_in_any_common_shape(save, columns):
    assert fields(read(save([columns | {"response": "x"}]), has_options=True), "choices") == [COLOURS]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Which? (A) red (B) green (C) blue", COLOURS),
        ("哪个？\nA．red B．green\nC．blue\n", COLOURS),
        ("Q: One?\nA. 1\nB. 2\nAnswer: A.\n\nQ: Two?\nA. red\nB. green\nC. blue\nA: Let us think.", COLOURS),
        ("Reply (A), (B) or (C).\nA) red\nB) green\nC) blue<|im_end|>", COLOURS),
        (
            "Which?\nA) vitamin C. No more\nB) vitamin A. Less\nC) none",
            ["vitamin C. No more", "vitamin A. Less", "none"],
        ),
        ("Reply with (A), (B) or (C).", None),
        ("Which?\nA) red\nB) green\nD) blue", None),
        ("A. Smith wrote it. Who read it?", None),
    ],
)
def test_options_are_read_from_the_prompt_only_if_whole(prompt, expected):
    assert options_in_prompt(prompt, "A") == expected


def test_options_that_stop_short_of_the_target_are_not_taken():
    assert options_in_prompt("A) red\nB) green\nor else blue", "C") is None


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("She has 9 * 2 = <<9*2=18>>18.\n#### 18\n", "18"),
        ("So the area is $\\boxed{\\frac{1}{\\{2}}$ square units.", "\\frac{1}{\\{2}"),
        ("The roots are $\\boxed{1}$ and $\\boxed{2}$.", None),
        ("#### Steps\nFirst add.", None),
        ("2\\boxed{x}", None),
    ],
)
def test_a_worked_solution_is_cut_to_its_answer(target, expected):
    assert final_answer(target) == (expected or target)


def numbered(save, targets, options=COLOURS, **flags):
    rows = [{"response": "x", "answer": target, "options": options} for target in targets]
    return read_samples(save(as_csv(rows)), has_options=True, **flags)


@pytest.mark.parametrize(
    ("targets", "options", "expected"),
    [([0, 2], COLOURS, [0, 2]), ([1, 3], COLOURS, [0, 2]), ([10, 20], ["20", "10"], ["10", "20"])],
)
def test_numbers_as_targets_take_the_only_meaning_that_fits(save, targets, options, expected):
    source = numbered(save, targets, options)
    assert fields(source, "target") == expected
    assert "{number_targets}" in source.notes[0].hint


@pytest.mark.parametrize(
    ("flag", "expected"), [("index", [1, 2]), ("position", [0, 1]), ("text", ["1", "2"])]
)
def test_ambiguous_numbers_as_targets_need_the_flag(save, flag, expected):
    with refused("--number-targets index or --number-targets position"):
        numbered(save, [1, 2])
    assert fields(numbered(save, [1, 2], number_targets=flag), "target") == expected


def test_a_number_among_words_is_an_options_text(save):
    rows = [{"response": "x", "answer": target} for target in ("red", "blue", 1)]
    assert fields(read(save(rows), has_options=True), "target") == ["red", "blue", "1"]


def test_a_failed_generation_is_not_an_empty_reply(save):
    replies = [{"response": None}, {"response": "", "error": "timeout"}, {"response": ""}]
    rows = read(save([reply | {"topic": "t"} for reply in replies]))
    assert fields(rows, "output") == ["generation_failed", "generation_failed", ""]
    assert (rows[1].id, rows[1].metadata["topic"], "timeout" in rows[1].reason) == (1, "t", True)


def test_a_list_of_replies_is_several_attempts(save):
    row = {"id": 5, "responses": ["a", "b"]}
    for content in ([row], as_csv([row])):
        source = read_samples(save(content))
        assert (fields(source, "id", "output"), source.total) == ([(5, "a"), (5, "b")], 2)


@pytest.mark.parametrize(("second", "notes"), [("A", 0), ("B", 1)])
def test_one_id_for_two_questions_is_made_two(save, second, notes):
    source = read_samples(save([{"id": 1, "output": "x", "target": target} for target in ("A", second)]))
    assert fields(source, "id") == fields(source, "id") == [1, "1~2" if notes else 1]
    assert len(source.notes) == notes


def test_cells_become_metadata_under_the_names_that_rubrics_use(save):
    (sample,) = read(save('Response,Kategori,Float Round,weights\nx, mantık ,2,"[4, 6]"\n'))
    assert sample.metadata == {"category": "mantık", "float_round": 2, "weights": [4, 6]}


@pytest.mark.parametrize(
    "cell", ["['red' 'green'\n \"blue\"]", "A) red B) green C) blue", "A. red, B. green, C. blue"]
)
def test_options_in_one_cell_as_numpy_or_people_write_them(save, cell):
    assert fields(read(save(as_csv([{"response": "B", "choices": cell}]))), "choices") == [COLOURS]


@pytest.mark.parametrize(
    "content",
    [
        {"id": [1, 2], "response": ["B", "A"]},
        {"columns": ["id", "response"], "index": [0, 1], "data": [[1, "B"], [2, "A"]]},
        "| id | response |\n|---|:--|\n| 1 | B |\n| 2 | A |\n",
    ],
)
def test_a_table_saved_by_columns_or_as_markdown(save, content):
    assert [(sample.id, sample.output.strip()) for sample in read(save(content))] == [(1, "B"), (2, "A")]


def test_two_rows_under_one_key_are_refused(save):
    with refused('"1" stands twice'):
        read(save('{"1": {"response": "B"}, "1": {"response": "A"}}'))


def test_a_reference_beside_an_answer_is_not_guessed(save):
    with refused("--map target=reference or --map target=answer"):
        read(save([{"response": "18", "answer": "18", "reference": "Euclid, book 2"}]))


def test_a_fraction_that_became_a_date_is_a_broken_row(save):
    assert fields(read(save("response,answer\nx,2-Jan\ny,1/2\n")), "target") == ["bad_sample", "1/2"]


def test_failures_saved_as_replies_are_errors_and_doubtful_ones_are_kept(save):
    source = read_samples(
        save(
            "response,finish_reason,error\n"
            "Failed to obtain answer via API.,,\nError code: 429 - slow down,,\n,error,\n,,timeout\n"
            ",stop,False\nErrors cancel: B,,\n[ERROR] timeout,,\n"
        )
    )
    assert fields(source, "output") == ["generation_failed"] * 4 + ["", "Errors cancel: B", "[ERROR] timeout"]


def test_a_row_without_an_id_never_takes_another_rows(save):
    source = read_samples(save("id,response\n1,B\n,A\n"))
    assert fields(source, "id") == [1, "row-1"]


def test_a_file_of_broken_rows_is_refused_for_that_and_not_for_its_targets(save):
    with refused("run:1: no text is among body"):
        read(save([{"question": [{"body": "Q"}], "response": "B", "answer": "B"}] * 2), needs_target=True)


def test_a_gemini_response_gives_its_text_and_finish_reason(save):
    parts = [{"text": "A?", "thought": True}, {"text": "B"}]
    response = {"candidates": [{"content": {"parts": parts}, "finishReason": "MAX_TOKENS"}]}
    assert fields(read(save([{"id": 1, "response": response}])), "output", "truncated") == [("B", True)]
