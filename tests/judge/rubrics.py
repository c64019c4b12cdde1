"""Small judged rubrics, and samples for them."""

import json

TONE = {
    "name": "tone",
    "metrics": {"tone": {"judge": {"criteria": {"tone": {"ask": "Is it kind?", "max": 10}}}}},
}


def judged(criteria, **judge):
    return {"name": "judged", "metrics": {"judged": {"judge": {"criteria": criteria, **judge}}}}


def samples(count):
    return [{"id": index, "output": f"reply {index}"} for index in range(count)]


def write_run(folder, count):
    """The arguments of a `score` command on `count` samples."""
    (folder / "tone.json").write_text(json.dumps(TONE))
    (folder / "samples.jsonl").write_text("".join(json.dumps(sample) + "\n" for sample in samples(count)))
    return [
        "score",
        folder / "samples.jsonl",
        "--rubric",
        folder / "tone.json",
        "--out",
        folder / "out.jsonl",
    ]


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
