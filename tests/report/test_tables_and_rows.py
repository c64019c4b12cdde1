"""`score` on several files, `table` and `select`."""

import csv
import io
import json

import pytest


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def answers(right, size=40, **more):
    return [
        {"id": n, "input": f"Question {n}?", "output": f"ANSWER: {'AB'[n >= right]}", "target": "A", **more}
        for n in range(size)
    ]


@pytest.fixture
def runs(tmp_path):
    for name, right in {"a/x": 36, "a/y": 30, "b/x": 34, "b/y": 31, "Qwen_2.5 & co/x": 10}.items():
        write(tmp_path / f"runs/{name}.jsonl", answers(right))
    return tmp_path / "runs"


def cells(table):
    return {
        row["model"]: {name: cell["mean"] for name, cell in row["cells"].items()} for row in table["rows"]
    }


def test_a_folder_becomes_a_table_with_the_figures_that_each_file_gets_alone(command, runs):
    (runs / "b/broken.jsonl").write_text("{broken")
    for _ in range(2):  # The second run must not take the first one's results for outputs.
        scored = command("score", runs, "--rubric", "mcq", "--out", runs / "results", "--json")
        assert (scored.code, "1 of 6 files could not be scored" in scored.err) == (2, True)
    table = command("table", runs / "results", "--json").json
    assert table == scored.json
    assert cells(table) == {
        "a": {"x": 0.9, "y": 0.75},
        "b": {"x": 0.85, "y": 0.775},
        "Qwen_2.5 & co": {"x": 0.25},
    }
    a, b, qwen = table["rows"]
    alone = command("score", runs / "a/x.jsonl", "--rubric", "mcq", "--json").json["score"]
    assert (a["cells"]["x"]["ci95"], a["cells"]["x"]["n"]) == (alone["ci95"], 40)
    assert [row["cells"]["x"]["standing"] for row in (a, b, qwen)] == ["best", "tied", None]
    assert (a["average"]["mean"], b["average"]["standing"], qwen["average"]) == (0.825, "tied", None)
    assert 0.7 < a["average"]["ci95"][0] < 0.825 < a["average"]["ci95"][1] < 0.92

    def drawn(format_):
        return command("table", runs / "results", "--format", format_).out

    assert "Qwen\\_2.5 \\& co & 25.00" in drawn("latex")
    assert "| a | **90.00" in drawn("markdown")
    last = list(csv.DictReader(io.StringIO(drawn("csv"))))[-1]
    assert (last["model"], last["x"], last["y"], last["Average"]) == ("Qwen_2.5 & co", "25.00", "", "")


def test_what_makes_a_column_uneven_is_stated(command, tmp_path):
    files = {"a": (answers(9), "mcq"), "b": ([*answers(9, 30), {"id": 30, "output": None}], "siqa")}
    for model, (rows, rubric) in files.items():
        path = write(tmp_path / model / "in/x.jsonl", rows)
        command("score", path, "--rubric", rubric, "--model", model, "--out", tmp_path / f"{model}.jsonl")
    notes = " ".join(command("table", tmp_path / "a.jsonl", tmp_path / "b.jsonl", "--json").json["notes"])
    assert all(
        words in notes for words in ("x, b: 1 error", "different rubrics", "different sets of questions")
    )


def test_a_column_names_the_model_unless_it_is_a_property_of_the_question(command, tmp_path):
    write(tmp_path / "in/both/x.jsonl", answers(10, model="m1") + answers(20, model="m2"))
    write(tmp_path / "in/mine/cars.jsonl", [row | {"model": f"Fiat {row['id']}"} for row in answers(4)])
    table = command("score", tmp_path / "in", "--rubric", "mcq", "--json").json
    assert cells(table) == {"m1": {"x": 0.25}, "m2": {"x": 0.5}, "mine": {"cars": 0.1}}


def test_a_task_column_joins_shards_but_not_files_with_names_of_their_own(command, tmp_path):
    rows = [row | {"task": "qa"} for row in answers(10)]
    for folder, names in {"two": ("sums", "words"), "one": ("part-1", "part-2")}.items():
        write(tmp_path / folder / f"a/{names[0]}.jsonl", rows[:20])
        write(tmp_path / folder / f"a/{names[1]}.jsonl", rows[20:])
    two, one = (command("score", tmp_path / name, "-r", "mcq", "--json").json for name in ("two", "one"))
    assert (cells(two), cells(one)) == ({"a": {"sums": 0.5, "words": 0}}, {"a": {"qa": 0.25}})
    assert "qa, a: 2 files are joined" in " ".join(one["notes"])


def test_shards_share_a_cell_but_two_runs_do_not(command, tmp_path):
    for name, rows in {"1": answers(10)[:20], "2": answers(10)[20:], "3": answers(10)}.items():
        path = write(tmp_path / name / "x.jsonl", rows)
        command("score", path, "--rubric", "mcq", "--model", "m", "--out", tmp_path / f"{name}.jsonl")
    assert cells(command("table", tmp_path / "1.jsonl", tmp_path / "2.jsonl", "--json").json) == {
        "m": {"x": 0.25}
    }
    assert "both hold id" in command("table", tmp_path / "1.jsonl", tmp_path / "3.jsonl").err


def test_benchmarks_have_their_own_rubrics_and_share_one_judge(judge, command, runs):
    flags = ["--rubric", "mcq", "--rubric", "y=simpleqa", "--out", runs.parent / "out"]
    assert 'benchmark "z"' in command("score", runs, *flags, "--rubric", "z=math").err
    assert command("score", runs, *flags, "--dry-run", "--json").json["calls"] > 0
    assert command("score", runs, *flags).code == 0
    calls = judge.calls
    assert (command("score", runs, *flags, "--min-score", "0.5").code, judge.calls) == (1, calls)
    assert '"rubric":"simpleqa"' in (runs.parent / "out/a/y.jsonl").read_text()


ROWS = [
    {"qid": id_, "question": f"What is {id_}?", "response": reply, "answer": "4", "mine": [id_]}
    for id_, replies in {"a": ["5", "4", "It is 4."], "b": ["4", "4"], "c": [None, "4"], "d": ["3"]}.items()
    for reply in replies
]


@pytest.fixture
def select(command, tmp_path):
    def run(*flags, rows=ROWS):
        results, options = tmp_path / "results.jsonl", ["--map", "id=qid"]
        report = command(
            "score", write(tmp_path / "in.jsonl", ROWS), "-r", "math", "--out", results, *options
        )
        assert "All attempts scored alike on 1 of 2 questions." in report.out
        done = command("select", results, "--from", write(tmp_path / "in.jsonl", rows), *options, *flags)
        return done.err if done.code else list(map(json.loads, done.out.splitlines()))

    return run


def test_select_writes_the_rows_as_they_stand(select):
    assert select("--min", 1) == [ROWS[at] for at in (1, 2, 3, 4, 6)]
    assert select("--best") == [ROWS[at] for at in (1, 3, 6, 7)]


def test_a_pair_is_never_made_of_equals_or_of_an_error(select):
    assert select("--pairs", "--margin", 1) == [{"prompt": "What is a?", "chosen": "4", "rejected": "5"}]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[:-1],
        [*ROWS, ROWS[0] | {"qid": "e"}],
        [ROWS[0] | {"response": "6"}, *ROWS[1:]],
        [*ROWS[:-1], ROWS[-1] | {"question": "Why?"}],
        [*ROWS[:-1], ROWS[-1] | {"answer": "3"}],
        [*ROWS[:-1], ROWS[-1] | {"mine": ["changed"]}],
    ],
)
def test_select_refuses_another_file(select, rows):
    assert "not the file that was scored" in select("--best", rows=rows)


def test_a_text_is_never_paired_with_itself(command, tmp_path):
    rows, rubric, results = (tmp_path / name for name in ("in.jsonl", "rm.yaml", "results.jsonl"))
    write(rows, [{"id": 1, "input": "Hi", "output": "same", "rm": rm} for rm in (0, 1)])
    rubric.write_text("format_version: 3\nname: rm\nmetrics: {rm: {field: {name: rm}}}")
    assert command("score", rows, "-r", rubric, "--out", results).code == 0
    done = command("select", results, "--from", rows, "--pairs")
    assert "chosen" not in done.out and "0 pairs" in done.err


def test_a_pairs_prompt_is_all_that_the_model_was_given(command, tmp_path):
    row = {"input": "Which is a gas?", "choices": ["Iron", "Neon"], "target": "B", "system": "Be brief."}
    path = write(tmp_path / "in.jsonl", [row | {"output": letter} for letter in "AB"])
    command("score", path, "-r", "mcq", "--out", tmp_path / "out.jsonl")
    pair = json.loads(command("select", tmp_path / "out.jsonl", "--from", path, "--pairs").out)
    assert [turn["content"] for turn in pair["prompt"]] == ["Be brief.", "Which is a gas?\nA. Iron\nB. Neon"]
    assert pair["chosen"] == [{"role": "assistant", "content": "B"}]


def test_a_small_best_run_ties_nobody_who_is_beaten_by_another(command, tmp_path):
    for model, rows in {"few": answers(3, 3), "good": answers(38), "bad": answers(8)}.items():
        write(tmp_path / model / "x.jsonl", rows)
    rows = command("score", tmp_path, "-r", "mcq", "--json").json["rows"]
    assert [row["cells"]["x"]["standing"] for row in rows] == ["best", "tied", None]


def test_folders_tell_runs_apart(command, tmp_path):
    for name in ("a/s1/x", "b/s1/x", "c/y/predictions", "base/z", "tuned/z"):
        write(tmp_path / f"{name}.jsonl", answers(4, **{"model": "m"} if name.endswith("z") else {}))
    table = cells(command("score", tmp_path, "-r", "mcq", "--json").json)
    assert {model: list(row) for model, row in table.items()} == {
        "a/s1": ["x"], "b/s1": ["x"], "c": ["y"], "m (base)": ["z"], "m (tuned)": ["z"]
    }  # fmt: skip


def test_the_results_of_a_file_that_has_since_broken_leave_the_table(command, runs):
    for _ in range(2):
        command("score", runs, "-r", "mcq", "--out", runs.parent / "out")
        (runs / "a/y.jsonl").write_text("{broken")
    assert cells(command("table", runs.parent / "out", "--json").json)["a"] == {"x": 0.9}
