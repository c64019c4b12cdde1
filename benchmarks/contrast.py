"""Does a judge score a good reply above the same one spoiled in one respect?

python benchmarks/contrast.py benchmarks/contrast/mia-bench.yaml --judge local:MODEL.gguf [--pairs tuning]

A tie counts as a miss. Tune prompts on the `tuning` pairs only; once `unseen` ones have guided a change,
move them there and write new ones.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from ruamel.yaml import YAML


def score(contrast: dict, pairs: list[dict], judge: str, folder: Path) -> list[dict]:
    """The metric of each pair's good reply, and then of its spoiled one."""
    samples, results = folder / "samples.jsonl", folder / "results.jsonl"
    rows = [
        pair["sample"] | {contrast["field"]: pair[side]} for pair in pairs for side in ("good", "spoiled")
    ]
    samples.write_text("".join(json.dumps(row) + "\n" for row in rows))
    command = [sys.executable, "-m", "judge_service", "score", samples, "--out", results, "--no-images"]
    command += ["--rubric", contrast["rubric"], "--metrics", contrast["metric"], "--judge", judge]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return [json.loads(line)["metrics"][contrast["metric"]] for line in results.read_bytes().splitlines()]


def compared(good: dict, spoiled: dict) -> str:
    return f"{good['value']:.2f} against {spoiled['value']:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--judge", required=True)
    parser.add_argument("--pairs", choices=["unseen", "tuning"], default="unseen")
    parser.add_argument("--reasons", action="store_true", help="show the judge's reasons")
    options = parser.parse_args()
    contrast = YAML(typ="safe").load(options.file)
    pairs = contrast[options.pairs]
    with tempfile.TemporaryDirectory() as folder:
        metrics = score(contrast, pairs, options.judge, Path(folder))
    wins = 0
    for pair, good, spoiled in zip(pairs, metrics[::2], metrics[1::2], strict=True):
        wins += (won := good["value"] > spoiled["value"])
        print(f"{'ok' if won else 'MISS':5}{pair['fault']:24} {compared(good, spoiled)}")
        for name in good["criteria"]:
            marks = good["criteria"][name], spoiled["criteria"][name]
            print(f"       {name:22} {compared(*marks)}")
            for mark in marks if options.reasons else ():
                print(f"         {mark['reason']!r}")
    print(f"\n{contrast['rubric']}: the good reply won {wins} of {len(pairs)} {options.pairs} pairs")


if __name__ == "__main__":
    main()
