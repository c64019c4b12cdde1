"""How often real thinking earns credit when it is cut off and has no tag.

python benchmarks/cut_thinking.py EVALSCOPE_PREDICTIONS.jsonl

Each reply's thinking is cut at a space, and scored against the answer that the model went on to give.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from judge_service import Scorer

SHARES = (0.55, 0.65, 0.8, 0.93)
SCORER = Scorer("math")


def cut_samples(path: Path) -> Iterator[dict[str, str]]:
    for line in path.read_text("utf-8").splitlines():
        parts = json.loads(line)["model_output"]["choices"][0]["message"]["content"]
        thinking, reply = ("".join(part.get(key, "") for part in parts) for key in ("reasoning", "text"))
        if answer := SCORER.score({"output": reply, "target": "0"}).metrics["accuracy"].answer:
            for share in SHARES:
                end = thinking.rfind(" ", 0, int(len(thinking) * share))
                yield {"output": thinking[:end], "target": answer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    samples = list(cut_samples(parser.parse_args().predictions))
    for known in ({}, {"finish_reason": "length"}, {"begins_in_thinking": True}):
        credited = sum(SCORER.score(sample | known).score == 1 for sample in samples)
        print(f"{credited} of {len(samples)} earn credit, with {known or 'nothing else known'}")


if __name__ == "__main__":
    main()
