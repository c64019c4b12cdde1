"""What a row says: its whole task, its two replies, and the cells that a spreadsheet has changed."""

import io
import json
import random

import openpyxl
import pytest

from judge_service import Scorer
from judge_service.readers import read_samples
from judge_service.sample import parse_sample
from tests.readers.saving import as_csv, fields, read, refused


def as_workbook(rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


def with_json_cells(rows):
    return as_csv(
        [
            {name: cell if isinstance(cell, str) else json.dumps(cell) for name, cell in row.items()}
            for row in rows
        ]
    )


def chat(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("parts", "task"),
    [
        ({"instruction": "Translate.", "input": "Hello"}, "Translate.\n\nHello"),
        ({"instruction": "Greet me.", "input": ""}, "Greet me."),
        ({"instruction": "Greet me.", "input": "<noinput>"}, "Greet me."),
        ({"instruction": "Translate.", "input": "Translate. Hello"}, "Translate. Hello"),
        ({"instruction": "Add 17.", "input": "7"}, "Add 17.\n\n7"),
        ({"instruction": "Sum it up.", "context": "It rained."}, "Sum it up.\n\nIt rained."),
        ({"instruction": "", "input": "Hello"}, "Hello"),
    ],
)
def test_an_instruction_is_part_of_the_input_through_every_door(save, parts, task):
    sample = parse_sample(parts | {"output": "x"})
    assert sample.input == parse_sample(sample.model_dump()).input == task
    for content in (
        [parts | {"output": "x"}],
        [parts | {"response": "x"}],
        as_csv([parts | {"output": "x"}]),
    ):
        assert fields(read(save(content)), "input") == [task]


def test_a_datasets_instruction_is_joined_and_a_submissions_is_not(save):
    dataset = save([{"id": 1, "instruction": "Translate.", "input": "Hello"}], "dataset")
    outputs = save([{"id": 1, "instruction": "Praise me.", "input": "Hello", "output": "x"}])
    assert fields(read(outputs, dataset=dataset), "input") == ["Translate.\n\nHello"]


def test_a_mapped_input_stands_alone(save):
    path = save([{"instruction": "Translate.", "input": "Hello", "output": "x"}])
    assert fields(read(path, mapping={"input": "input"}), "input") == ["Hello"]


def replies_of(sample):
    return sample.output, sample.metadata["baseline"]


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "2+2?", "chosen": chat("2+2?", "4"), "rejected": chat("2+2?", "5")},
        {"chosen": chat("2+2?", "4"), "rejected": chat("2+2?", "5")},
        {"question": "2+2?", "chosen": "4", "rejected": "5"},
        {"prompt": "2+2?", "chosen_response": "4", "rejected_response": "5", "chosen_model": "a"},
        {"prompt": chat("2+2?"), "chosen": chat("", "4")[1:], "rejected": chat("", "5")[1:]},
        {"chosen": "\n\nHuman: 2+2?\n\nAssistant: 4", "rejected": "\n\nHuman: 2+2?\n\nAssistant: 5"},
        {
            "conversations": [{"from": "human", "value": "2+2?"}],
            "chosen": {"from": "gpt", "value": "4"},
            "rejected": {"from": "gpt", "value": "5"},
        },
        {"prompt": "2+2?", "response": chat("2+2?", "4"), "baseline": chat("2+2?", "5")},
        {"output_1": chat("2+2?", "4"), "output_2": chat("2+2?", "5"), "label": 1},
    ],
)
def test_both_replies_of_a_pair_are_read_alike(save, row):
    for content in ([row], with_json_cells([row])):
        (sample,) = read(save(content))
        assert replies_of(sample) == ("4", "5")
        assert [turn.text for turn in sample.conversation] == ["2+2?", "4"]


@pytest.mark.parametrize(
    ("names", "mapping", "expected"),
    [
        (("chosen", "rejected"), {"output": "chosen", "metadata.baseline": "rejected"}, ("4", "5")),
        (("chosen", "rejected"), {"output": "rejected"}, ("5", "4")),
        (("ours", "theirs"), {"output": "ours", "metadata.baseline": "theirs"}, ("4", "5")),
    ],
)
def test_mapped_replies_are_read_alike_too(save, names, mapping, expected):
    row = dict(zip(names, (chat("2+2?", "4"), chat("2+2?", "5")), strict=True))
    for content in ([row], with_json_cells([row])):
        assert list(map(replies_of, read(save(content), mapping=mapping))) == [expected]


def test_conversations_that_part_early_keep_their_own_turns(save):
    (sample,) = read(
        save([{"chosen": chat("Q", "a", "More?", "b"), "rejected": chat("Q", "c", "More?", "d")}])
    )
    assert [turn.text for turn in sample.input] == ["Q"]
    assert [turn.text for turn in sample.output_messages] == ["a", "More?", "b"]
    assert [turn["content"] for turn in sample.metadata["baseline"]] == ["c", "More?", "d"]


def test_each_rejected_reply_makes_a_pair_and_none_is_an_error(save):
    rows = [{"prompt": "Q", "chosen": ["a"], "rejected": rejected} for rejected in (["b", "c"], None)]
    *pairs, gap = read(save(rows))
    assert (list(map(replies_of, pairs)), gap.kind) == ([("a", "b"), ("a", "c")], "bad_sample")


@pytest.mark.parametrize("column", ["output", "copy"])
def test_a_baseline_that_repeats_the_output_is_refused(save, column):
    path = save([{"input": "Q", "output": "a", "copy": "a", "other": "b", "tokens": 3}])
    with refused('would tie; the other columns of text are "input", .*"other"; name'):
        read(path, mapping={"metadata.baseline": column})


@pytest.mark.parametrize("error", ["#REF!", "#NUM!", "#SPILL!", "#DIV/0!", " #N/A", "#DEĞER!", "Err:502"])
@pytest.mark.parametrize("column", range(4))
def test_a_spreadsheets_error_is_a_broken_row(save, error, column):
    spoiled = ["1", "Q", "x", "y"]
    spoiled[column] = error
    rows = [["id", "question", "response", "answer"], spoiled, ["2", "Q", "#YES!", "#1"]]
    for content in ("\n".join(map(",".join, rows)), as_workbook(rows)):
        assert fields(read(save(content)), "output") == ["bad_sample", "#YES!"]


def test_an_error_may_be_the_right_option_or_a_reply_in_json(save):
    assert fields(read(save("A,B,response,answer\n#REF!,#NUM!,#NUM!,#REF!\n")), "target") == ["#REF!"]
    assert fields(read(save([{"response": "#NUM!", "answer": "#REF!"}])), "target") == ["#REF!"]


def targets_of(save, targets, separator=","):
    rows = [{"response": "x", "answer": target} for target in targets]
    return fields(read(save(as_csv(rows, delimiter=separator))), "target")


@pytest.mark.parametrize("separator", ";,\t")
@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        (["2,5"] * 10 + ["1,375", "1.250", "42"], ["2,5"] * 10 + ["1.375", "1250", "42"]),
        (["-1,375 kg", "€1.250", "0,125"], ["-1.375 kg", "€1250", "0,125"]),
        (["2.5", "1,375", "1.250"], ["2.5", "1,375", "1.250"]),
        (["1,234,567", "1,375"], ["1,234,567", "1,375"]),
        (["2.5", "0,125", "1,375", "7"], ["2.5", "0,125", "bad_sample", "7"]),
    ],
)
def test_a_column_has_one_decimal_mark(save, separator, targets, expected):
    assert targets_of(save, targets, separator) == expected


def test_a_list_of_roots_does_not_make_the_comma_a_decimal_mark(save):
    targets = ["1,2", "3, 5, 7", "1,000", "3.142"]
    assert targets_of(save, targets) == targets


def test_a_cell_that_may_be_two_roots_settles_nothing_unless_semicolons_bear_it_out(save):
    targets = ["2,5", "1,375", "12,000", "7"]
    assert targets_of(save, targets) == ["2,5", "bad_sample", "bad_sample", "7"]
    assert targets_of(save, targets, ";") == ["2,5", "1.375", "12.000", "7"]
    samples = [{"output": "x", "target": target} for target in targets]
    assert "lists with a space after each comma" in read(save(samples))[1].reason
    assert targets_of(save, ["2, 5", *targets[1:]]) == ["2, 5", *targets[1:]]


def test_a_few_numbers_of_both_kinds_among_words_stay_as_written(save):
    targets = ["Prague"] * 9 + ["2,5", "3,5", "0,125", "1.5", "25,363"]
    assert targets_of(save, targets) == targets


def test_a_lone_comma_among_semicolons_is_not_guessed(save):
    assert targets_of(save, ["1,375", "7"], ";") == ["bad_sample", "7"]
    assert targets_of(save, ["1,375", "7"]) == ["1,375", "7"]


def test_a_workbooks_stored_number_keeps_its_point(save):
    rows = [["response", "answer"], ["x", "0,125"], [1.375, 1.375], ["x", "1,375"]]
    assert fields(read(save(as_workbook(rows))), "output", "target")[1:] == [
        ("1.375", "1.375"),
        ("x", "1.375"),
    ]


def test_bare_outputs_follow_the_decimal_comma_and_a_note_says_so(save):
    source = read_samples(save("response;answer\n2,5;2,5\n1,375;1,375\n"))
    assert fields(source, "output", "target")[1] == ("1.375", "1.375")
    assert "decimal commas" in source.notes[0]


def test_any_column_of_decimal_commas_keeps_its_values(save):
    draw = random.Random(0)
    values = [0.5] + [
        round(draw.uniform(1, 5000), draw.choice([0, 3])) % draw.choice([50, 5000]) for _ in range(99)
    ]
    written = [f"{value:,.3f}".removesuffix(".000").translate({44: ".", 46: ","}) for value in values]
    rows = read(save("response;answer\n" + "".join(f"x;{cell}\n" for cell in written)))
    for sample, value in zip(rows, values, strict=True):
        number = sample.target.replace(".", "").replace(",", ".") if "," in sample.target else sample.target
        assert float(number) == pytest.approx(value)


@pytest.mark.parametrize(
    "footer",
    [
        ",,10,9",
        ",,3,75%",
        "Total,,10,9",
        ",Grand total:,10,9",
        "TOPLAM,,,90%",
        "Average,,=SUM(C2:C3),",
        "合计,,10",
    ],
)
def test_a_row_of_totals_is_left_out_with_a_note(save, footer):
    lines = ["id,question,response,answer", "1,Q,4,4", "2,R,6,5", footer]
    for content in ("\n".join(lines), as_workbook(line.split(",") for line in lines)):
        source = read_samples(save(content))
        assert (fields(source, "id"), source.total) == ([1, 2], 2)
        assert source.notes == ["run:4 is a row of totals, so it was left out."]


@pytest.mark.parametrize(
    "rows",
    [
        "1,Q,4,4\n2,R,6,5\n3,,3,7",
        "1,Q,4,4\n2,R,6,5\n,S,3,7",
        "1,Q,4,4\n,,6,4\n,,3,4",
        "1,Q,4,4\n2,R,6,5\n,,It is 3,7",
    ],
)
def test_a_last_sample_with_blank_cells_stays(save, rows):
    assert len(read(save(f"id,question,response,answer\n{rows}\n"))) == 3


def test_the_totals_of_a_long_file_and_of_its_dataset_are_noted(save):
    def table(column):
        return f"id,{column}\n" + "".join(f"{row},1\n" for row in range(300)) + "Total,300\n"

    source = read_samples(save(table("response")), dataset=save(table("answer"), "key"))
    assert len(list(source)) == 300
    assert sorted(note[:7] for note in source.notes) == ["key:302", "run:302"]


@pytest.mark.parametrize("rows", ["apple,5,5\ntotal,5,5", "elma,apple,apple\nToplam,total,total"])
def test_a_sample_about_the_word_total_stays(save, rows):
    assert len(read(save(f"question,response,answer\n{rows}\n"))) == 2


def counted(targets, letters):
    return [
        {"input": f"Q{number}", "choices": list("wxyz"), "output": f"ANSWER: {letter}", "target": target}
        for number, (target, letter) in enumerate(zip(targets, letters, strict=True))
    ]


@pytest.mark.parametrize(
    ("targets", "letters"),
    [([1, 2, 3] * 3, "ABC" * 3), ([1, 2, 3] * 3, "D" * 9), ([1, 2], "AB"), ("123", "ABC")],
)
def test_options_that_may_count_from_one_are_asked_about_in_any_format(save, targets, letters):
    rows = counted(targets, letters)
    for content in (rows, json.dumps(rows), [row | {"question": "Q"} for row in rows], with_json_cells(rows)):
        with refused("--number-targets index or --number-targets position"):
            read(save(content), has_options=True)
        assert read(save(content), has_options=True, number_targets="position")[0].target == 0


@pytest.mark.parametrize(
    ("targets", "letters", "expected"),
    [
        ([1, 4], "BB", [0, 3]),
        ([1, 2, 3, 1, 2, 0], "ABCABA", [1, 2, 3, 1, 2, 0]),
        ([1, 2, 3] * 2, "BCDBCA", [1, 2, 3] * 2),
        ([1, 2], "AD", [1, 2]),
    ],
)
def test_samples_whose_numbering_is_plain_need_no_flag(save, targets, letters, expected):
    assert fields(read(save(counted(targets, letters)), has_options=True), "target") == expected


@pytest.mark.parametrize(
    "reply",
    [
        chat("Q", "It is 4."),
        chat("Q", "It is 4.")[1:],
        chat("Q", "It is 4.")[1],
        [{"type": "text", "text": "It is 4."}],
        {"choices": [{"message": chat("Q", "It is 4.")[1], "finish_reason": "length"}]},
    ],
)
@pytest.mark.parametrize("write", [json.dumps, repr, lambda value: json.dumps(value, indent=1)])
def test_messages_in_a_cell_read_as_in_json_lines(save, reply, write):
    expected = read(save([{"id": 0, "question": chat("Q"), "response": reply}]))
    assert fields(expected, "output") == ["It is 4."]
    assert read(save(as_csv([{"question": write(chat("Q")), "response": write(reply)}]))) == expected


@pytest.mark.parametrize(
    "reply",
    [
        '[{"from": "Paris", "to": "Rome"}]',
        '[{"role": "user", "name": "Ada"}]',
        '{"text": "hi"}',
        '{"choices": [1]}',
        "[{",
    ],
)
def test_json_that_the_model_wrote_stays_as_it_is(save, reply):
    assert fields(read(save(as_csv([{"id": 1, "response": reply}]))), "output") == [reply]


@pytest.mark.parametrize(
    ("row", "target", "is_any"),
    [
        ({"answer": [5, 12]}, [5, 12], False),
        ({"target": [5, 12]}, [5, 12], False),
        ({"answer": [[1, 0], [0, 1]]}, "[[1, 0], [0, 1]]", False),
        ({"answers": [5, 12]}, [5, 12], True),
        ({"golden_answers": [5, 12]}, [5, 12], True),
        ({"answers": [[5, 12], [12, 5]]}, ["[5, 12]", "[12, 5]"], False),
        ({"answers": {"text": ["Paris", "in Paris"], "answer_start": [3, 0]}}, ["Paris", "in Paris"], False),
        ({"answer": {"value": "UK", "aliases": ["Britain", "UK"]}}, ["UK", "Britain"], False),
    ],
)
def test_only_a_column_of_alternatives_marks_its_numbers_so(save, row, target, is_any):
    outputs, dataset = save([{"id": 1, "response": "5"}]), save([{"id": 1} | row], "dataset")
    joined = read(outputs, dataset=dataset, needs_target=True)
    for sample in joined + read(save([{"response": "5"} | row]), needs_target=True):
        assert (sample.target, "any_target" in sample.metadata) == (target, is_any)


def test_alternatives_in_a_cell_are_a_list_and_listed_options_are_all_wanted(save):
    path = save(as_csv([{"response": "5", "answers": "[0, 2]"}]))
    assert fields(read(path, needs_target=True), "target", "metadata") == [([0, 2], {"any_target": True})]
    assert fields(read(path, needs_target=True, has_options=True), "target", "metadata") == [([0, 2], {})]


@pytest.mark.parametrize(
    ("row", "outputs"),
    [
        ({"prediction": [1, 3], "answer": [3, 1]}, ["[1, 3]"]),
        ({"predictions": [1, 3], "answer": [3, 1]}, ["[1, 3]"]),
        ({"predictions": [[1, 3], [3, 1]], "answer": [3, 1]}, ["[1, 3]", "[3, 1]"]),
        ({"predictions": [1, 3], "answer": 3}, ["1", "3"]),
    ],
)
def test_a_vector_is_one_reply(save, row, outputs):
    assert fields(read(save([{"id": 1} | row])), "output") == outputs


@pytest.mark.parametrize(
    ("target", "right", "wrong"),
    [
        ([[1, 2], [3, 4]], "[[1,2],[3,4]]", "[[3,4],[1,2]]"),
        ([["a", "b"], ["c", "d"]], '[["a","b"],["c","d"]]', "a"),
        ('{"a": 1, "b": [2]}', '{"a":1,"b":[2]}', '{"a":2,"b":[2]}'),
        ({"target": ["9", "nine"]}, "nine", "8"),
        ({"ground_truth": [[1, 2], [3, 4]]}, "[[1,2],[3,4]]", "3"),
    ],
)
def test_a_grid_or_a_record_is_one_target_through_every_door(save, target, right, wrong):
    samples = [{"output": output, "target": target} for output in (right, wrong)]
    table = [{"response": output, "answer": target} for output in (right, wrong)]
    files = (read_samples(save(rows, str(at)), needs_target=True) for at, rows in enumerate((samples, table)))
    for given in (samples, *files):
        assert [result.score for result in Scorer("math").score_many(given)] == [1, 0]


@pytest.mark.parametrize(
    "row",
    [
        {"target": {"source": "en", "target": "fr"}},
        {"target": {"gold": "9"}},
        {"target": {"value": 4}},
        {"target": [["Paris", "City of Paris"]]},
        {"target": [{"text": "Paris"}]},
        {"answers": [["Paris", "paris"], ["Lyon"]]},
    ],
)
def test_a_record_about_the_answer_is_not_compared_as_json(save, row):
    assert fields(read(save([{"output": "x"} | row]), needs_target=True), "target") == ["bad_sample"]


def test_a_label_is_no_target_for_a_rubric_that_checks_no_answer(save):
    rows = [{"id": 1, "input": "Q", "output": "x", "label": "pass"}]
    for content in (rows, as_csv(rows)):
        [sample] = source = read_samples(save(content), needs_target=False)
        assert (sample.target, sample.metadata["label"]) == (None, "pass")
        assert ("not read as the target" in source.notes[0], "label" in source.layout) == (True, False)
        for asked in ({}, {"needs_target": True}, {"needs_target": False, "mapping": {"target": "label"}}):
            assert fields(read(save(content), **asked), "target") == ["pass"]


def worked(answer):
    return f"Let us add the two numbers with care. So the answer is {answer}."


@pytest.mark.parametrize(
    ("extract", "reply"),
    [
        ("prediction", "rationale"),
        ("pred", "solution"),
        ("response", "full_text"),
        ("output", "model_output_raw"),
        ("output", "modelRawText"),
    ],
)
def test_an_extract_beside_the_whole_reply_is_asked_about(save, extract, reply):
    rows = [{"question": "Q", extract: given, reply: worked(given), "answer": 4} for given in (4, 5)]
    for content in (rows, as_csv(rows)):
        with refused(f"--map output={reply}; otherwise give --map output={extract}"):
            read(save(content))
        assert fields(read(save(content), mapping={"output": reply}), "output") == [worked(4), worked(5)]
        assert fields(read(save(content), mapping={"output": extract}), "output") == ["4", "5"]


@pytest.mark.parametrize("unread", ["", None, "None", "[invalid]"])
@pytest.mark.parametrize("reply", ["solution", "raw_generation"])
def test_a_reply_is_noticed_where_the_publisher_read_no_answer(save, reply, unread):
    rows = [{reply: worked(4), "prediction": given, "answer": "4"} for given in ("4", "4", unread)]
    with refused(f"--map output={reply}"):
        read(save(rows))


def test_an_extract_is_noticed_in_a_file_of_samples(save):
    with refused("--map output=output_raw"):
        read(save([{"input": "Q", "output": "4", "output_raw": worked(4), "target": "4"}]))


@pytest.mark.parametrize("given", [["4", "4"], ["4", "5", ""], [worked(4), ""]])
def test_a_solution_beside_the_answer_is_the_datasets_own(save, given):
    rows = [{"solution": worked(4), "prediction": output, "answer": "4"} for output in given]
    assert fields(read(save(rows)), "output") == given


@pytest.mark.parametrize("has_dataset", [False, True])
def test_a_reply_is_not_taken_for_the_target(save, has_dataset):
    rows = [{"id": given, "answer": worked(given), "pred": str(given)} for given in (4, 5)]
    dataset = save([{"id": row["id"], "target": "4"} for row in rows], "key") if has_dataset else None
    with refused("--map output=answer, with the targets in --dataset"):
        read(save(rows), dataset=dataset)


@pytest.mark.parametrize(
    "columns",
    [
        {"answer": "4", "rationale": worked(4)},
        {"answer": "4", "full_prompt": "Is the answer to this question 4 or 5?"},
        {"answer": worked(4)},
        {"answer": worked(4) + "\n#### 4"},
        {"solution": worked(4)},
    ],
)
def test_the_datasets_own_solution_is_no_reply(save, columns):
    rows = [columns | {"prediction": given} for given in "4445"]
    assert fields(read(save(rows)), "output") == list("4445")


def test_a_reply_is_noticed_though_the_publisher_misread_it(save):
    with refused("--map output=answer"):
        read(save([{"id": 1, "answer": worked("invalid") * 3, "pred": "valid", "is_correct": True}]))


def test_a_generated_column_rivals_the_output_unless_it_is_a_flag(save):
    with refused("--map output=output or --map output=generated"):
        read(save([{"output": "a", "generated": "b"}]))
    assert fields(read(save([{"output": "a", "generated": True}])), "output") == ["a"]


def test_a_reply_that_writes_the_number_as_the_target_does_is_right(save):
    rows = "response;answer\nAnswer: 2,5;2,5\nAnswer: 1,375;1,375\nAnswer: 1.250;1.250\nAnswer: 1375;1,375\n"
    assert [result.score for result in Scorer("math").score_many(read_samples(save(rows)))] == [1, 1, 1, 0]
