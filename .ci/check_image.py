"""Runs inside the image, where it starts the server and scores a sample through it."""

import json
import os
import socket
import subprocess
import time
from urllib.request import ProxyHandler, Request, build_opener

with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
body = {"rubric": "math", "sample": {"output": r"\boxed{(x-1)(x+1)}", "target": "x^2-1"}}
request = Request(
    f"http://127.0.0.1:{port}/v1/score", json.dumps(body).encode(), {"Content-Type": "application/json"}
)

assert os.getuid() == 10001
with subprocess.Popen(["judge-service", "serve", "--port", str(port)]) as service:
    try:
        while service.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        assert json.load(build_opener(ProxyHandler({})).open(request, timeout=120))["score"] == 1
    finally:
        service.terminate()
print("The image scored a sample through its server.")
