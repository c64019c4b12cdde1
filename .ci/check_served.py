"""Starts an installed `judge-service serve`, and checks that it scores and serves the workbench."""

import re
import socket
import subprocess
import sys

import httpx

from judge_service import Client

with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
url = f"http://127.0.0.1:{port}"

with subprocess.Popen([sys.argv[1], "serve", "--port", str(port)]) as service:
    try:
        sample = {"output": r"\boxed{(x-1)(x+1)}", "target": "x^2-1"}
        assert Client(url, tries=10).score("math", sample).score == 1
        page = httpx.get(url).raise_for_status().text
        files = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', page)
        assert files
        for file in files:
            httpx.get(httpx.URL(url + "/").join(file)).raise_for_status()
    finally:
        service.terminate()
