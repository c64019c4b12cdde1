"""What the product says about judges must be true."""

import json
import re

import pytest
from ruamel.yaml import YAML

from tests.conftest import ROOT

SAMPLE = {"input": "How long?", "contexts": ["It takes an hour."], "output": "An hour."}


@pytest.mark.parametrize(
    ("rubric", "sample", "flags", "sends"),
    [
        ("faithfulness", SAMPLE, [], True),
        ("faithfulness", SAMPLE, ["--marks", "probability"], True),
        ("faithfulness", SAMPLE, ["--escalate", "openai/strong"], True),
        ("faithfulness", SAMPLE | {"output": " "}, [], False),
        ("general365", {"output": "It was the man who cooks.", "target": "the cook"}, [], True),
        ("general365", {"output": "\\boxed{4}", "target": "4"}, [], False),
    ],
)
def test_a_metric_is_said_to_send_nothing_only_if_no_call_is_printed(run_here, rubric, sample, flags, sends):
    shown = run_here("rubric", "show", rubric, "--prompt", json.dumps(sample), *flags)
    metric = "accuracy" if rubric == "general365" else rubric
    assert ("===== call 1" in shown.stdout, f"{metric} sends nothing" in shown.stderr) == (sends, not sends)
    assert "null" not in shown.stdout.splitlines()


def test_compose_passes_on_every_providers_variable_in_the_manual():
    manual = " ".join(page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    listed = set(re.findall(r"\b(?:AZURE_[A-Z_]+|[A-Z]+_API_[A-Z]+)\b", manual))
    services = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]
    assert "AZURE_API_VERSION" in listed
    for name in ("api", "worker"):
        assert listed <= services[name]["environment"].keys()
