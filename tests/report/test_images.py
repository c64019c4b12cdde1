"""The images on a run's page, which are those that the judge saw."""

import base64
import gzip
import json
import re
import signal

import pytest

from judge_service.execution import loop
from judge_service.judge import ImageAccess
from judge_service.web.run_images import data_uris
from tests.conftest import ROOT

FOLDER = ROOT / "examples/images"


def images_on(page):
    [chunk] = re.findall(r'class="cards">(.*?)<', page.read_text("utf-8"))
    cards = json.loads(gzip.decompress(base64.b64decode(chunk)))
    return [[image for part in card["parts"] for image in part.get("images", ())] for card in cards]


@pytest.mark.parametrize(
    ("outputs", "show", "expected"),
    [
        (["A boat.", None, "A tree."], ["images"], [["boat.png"], [], ["tree.png"]]),
        (["A picture.", None, "A picture."], ["images"], [["boat.png"], [], ["tree.png"]]),
        (["A boat.", "A moon.", "A tree."], ["input"], [[], [], []]),
    ],
)
def test_rows_with_one_id_each_show_what_their_judge_saw(command, judge, tmp_path, outputs, show, expected):
    rows = [
        {"id": "q", "input": "Describe it.", "output": output, "images": [f"{name}.png"]}
        for output, name in zip(outputs, ["boat", "moon", "tree"], strict=True)
    ]
    (file := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    grader = {"show": show, "criteria": {"fine": {"ask": "Is it fine?"}}}
    (rubric := tmp_path / "a.json").write_text(json.dumps({"name": "a", "metrics": {"m": {"judge": grader}}}))
    handler = signal.getsignal(signal.SIGTERM)
    command("score", file, "--rubric", rubric, "--images", FOLDER, "--html", tmp_path / "page.html")
    signal.signal(signal.SIGTERM, handler)
    assert images_on(tmp_path / "page.html") == [
        loop.run(data_uris(ImageAccess(FOLDER), names)) for names in expected
    ]
