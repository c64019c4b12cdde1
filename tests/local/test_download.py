import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

WEIGHTS = b"GGUF" + bytes(2_500_000)
FILES = ["model.gguf", "mmproj-BF16.gguf", "mmproj-F16.gguf", "mmproj-Q8_0.gguf"]
FETCH = """
import os, pathlib, sys
from judge_service.judge.backends.local_model import find_model
try:
    model = find_model(sys.argv[1], pathlib.Path(os.environ["HF_HOME"]))
    print((model.projector or model.weights).fetch())
except Exception as error:
    sys.exit(f"{error.kind}: {error}")
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.command)
        if self.path.startswith("/api/models/owner/repo/tree/main"):
            self.list_files()
            return
        found = self.path.removeprefix("/owner/repo/resolve/main/") in FILES
        self.send_response(200 if found else 404)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", hashlib.sha256(WEIGHTS).hexdigest())
        self.send_header("Content-Length", str(len(WEIGHTS) if found else 0))
        self.end_headers()
        if found and self.command == "GET":
            self.wfile.write(WEIGHTS)

    do_GET = do_HEAD

    def list_files(self):
        body = json.dumps([{"type": "file", "path": name, "size": 1, "oid": "1"} for name in FILES]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}
        server.requests = []
        server.fetch = lambda name: subprocess.run(
            [sys.executable, "-c", FETCH, name], env=env, capture_output=True, text=True, timeout=60
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_size_is_stated_first_and_the_model_is_downloaded_once(hub):
    first = hub.fetch("owner/repo/model.gguf")
    lines = first.stderr.splitlines()
    assert lines[0].startswith("Downloading model.gguf (2.5 MB)")
    assert lines[-1] == f"[{'#' * 20}] 2.5 MB of 2.5 MB"
    assert Path(first.stdout.strip()).read_bytes() == WEIGHTS
    hub.requests.clear()
    again = hub.fetch("owner/repo/model.gguf")
    assert (again.stdout, again.stderr, hub.requests) == (first.stdout, "", [])


def test_a_repositorys_projector_is_found_once_and_then_needs_no_network(hub):
    first = hub.fetch("owner/repo/model.gguf+mmproj")
    assert Path(first.stdout.strip()).name == "mmproj-F16.gguf"
    hub.requests.clear()
    assert (hub.fetch("owner/repo/model.gguf+mmproj").stdout, hub.requests) == (first.stdout, [])


def test_a_refused_download_names_the_cure(hub):
    said = hub.fetch("owner/repo/other.gguf").stderr
    assert said.startswith("judge_unavailable: other.gguf")
    assert "local:PATH.gguf" in said
