"""The time and memory of reading 10,000 and 100,000 spans, beside those of only parsing the file.

uv run python benchmarks/traces.py
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

EXAMPLE = Path(__file__).parent.parent / "examples/traces.jsonl"
READ = "import sys, pathlib, judge_service.readers as r; list(r.read_samples(pathlib.Path(sys.argv[1])))"
PARSE = "import sys, json, judge_service.readers; [json.loads(line) for line in open(sys.argv[1], 'rb')]"


def measure(code, path):
    """Return the processor's seconds and the peak megabytes of a fresh process."""
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", code, path]).pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


spans = [json.loads(line) for line in EXAMPLE.read_text("utf-8").splitlines()]
with TemporaryDirectory() as folder:
    for size in (10_000, 100_000):
        path = Path(folder, "spans.jsonl")
        # Each trace's spans lie as far apart as they can.
        with path.open("w") as file:
            for span in spans:
                for copy in range(size // len(spans)):
                    print(json.dumps(span | {"trace_id": f"{span['trace_id']}-{copy}"}), file=file)
        (seconds, megabytes), (bare_seconds, bare_megabytes) = measure(READ, path), measure(PARSE, path)
        print(
            f"{size:,} spans: {seconds:.1f} s and {megabytes:.0f} MB, which is "
            f"{seconds / bare_seconds:.1f} times the time "
            f"and {megabytes / bare_megabytes:.1f} times the memory of parsing them"
        )
