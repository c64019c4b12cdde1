"""A small OpenAI-compatible server on loopback that stands in for a judge, and records its requests.

Run it alone with `python -m tests.scripted_judge [SECONDS]`: it prints its URL, and gives top marks.
"""

import json
import math
import re
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "openai/scripted"
LOOKUPS = ("/models", "/props", "/api/tags", "/api/ps", "/api/show")


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    time: float = field(default_factory=time.monotonic)

    @property
    def parts(self):
        contents = [message["content"] for message in self.body["messages"]]
        return [part for each in contents for part in ([{"text": each}] if isinstance(each, str) else each)]

    @property
    def text(self):
        return "\n".join(part["text"] for part in self.parts if "text" in part)

    @property
    def images(self):
        return [part["image_url"]["url"] for part in self.parts if "image_url" in part]

    @property
    def graded(self):
        """The text under review."""
        return re.search(r"<(text(?:-\w+)?)>\n(.*?)\n</\1>", self.text, re.DOTALL)[2]

    @property
    def scales(self):
        """The schema of each criterion's mark."""
        schema = self.body["response_format"]["json_schema"]["schema"]
        return {name: each["properties"]["mark"] for name, each in schema["properties"].items()}


@dataclass
class Http:
    """A raw answer. With `drip`, its bytes come one by one, for ever."""

    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)
    drip: bool = False


DROP = Http(status=0)


def failure(status, message="failed", code=None, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Http(status, {"error": {"message": message, "type": "error", "code": code}}, headers)


def completion(content, finish_reason="stop", tokens=(100, 20), **message):
    choice = {"index": 0, "finish_reason": finish_reason}
    choice["message"] = {"role": "assistant", "content": content, **message}
    usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens)}
    head = {"id": "scripted", "object": "chat.completion", "created": 1, "model": "scripted"}
    return Http(200, {**head, "choices": [choice], "usage": usage})


def answer_to(request, answer):
    """The answer as an `Http`. As a real server's would, a completion names the model that was asked."""
    answer = answer if isinstance(answer, Http) else completion(answer)
    if isinstance(answer.body, dict) and answer.body.get("model") == "scripted":
        return replace(answer, body=answer.body | {"model": request.body.get("model", "scripted")})
    return answer


def one_token(probabilities):
    """A reply of one token, with the log-probabilities of these."""
    top = [
        {"token": token, "logprob": math.log(share), "bytes": None} for token, share in probabilities.items()
    ]
    first = max(top, key=lambda each: each["logprob"])
    reply = completion(first["token"], "length", tokens=(100, 1))
    reply.body["choices"][0]["logprobs"] = {"content": [first | {"top_logprobs": top}]}
    return reply


def verdict(**marks):
    return json.dumps({name: {"reason": f"scripted {mark}", "mark": mark} for name, mark in marks.items()})


def share_of_top(request, share=1.0):
    """A verdict that gives every criterion this share of its top mark."""

    def mark(scale):
        if levels := scale.get("enum"):
            return levels[round((1 - share) * (len(levels) - 1))]
        return round(scale["maximum"] * share)

    if request.body.get("logprobs"):
        closing = request.text.rpartition("\n")[2]
        high, low = ("1", "0") if "digit" in closing else ("A", "B") if "letter" in closing else ("Yes", "No")
        return one_token({high if share >= 0.5 else low: 0.9})
    if "response_format" not in request.body:  # This is a writer's call, or a rubric's own prompt.
        return "- Read the whole text before you mark it."
    if "failures" in request.body["response_format"].get("json_schema", {}).get("schema", {}).get(
        "properties", {}
    ):
        failure = {
            "name": "curt",
            "question": "Is the reply curt?",
            "rows": [1],
            "check": "none",
            "values": [],
        }
        return json.dumps({"failures": [failure]})
    return verdict(**{name: mark(scale) for name, scale in request.scales.items()})


class ScriptedJudge:
    """Answers from `script` while it lasts, then from `default`.

    An answer is a reply's text, an `Http`, or a function from the request to one of these. Asking which
    models a server has is no call: it is answered from `pages`, by its path, and recorded in `lookups`.
    """

    def __init__(self, default=share_of_top, delay=0.0):
        self.default = default
        self.delay = delay
        self.script = deque()
        self.requests = []
        self.pages = {}
        self.lookups = []
        self.running = 0
        self.most_at_once = 0
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.judge = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def calls(self):
        return len(self.requests)

    def look_up(self, request):
        self.lookups.append(request)
        page = self.pages.get(request.path.partition("?")[0], Http(404, {"detail": "Not Found"}))
        return page if isinstance(page, Http) else Http(200, page)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self.running += 1
            self.most_at_once = max(self.most_at_once, self.running)
            answer = self.script.popleft() if self.script else self.default
        try:
            time.sleep(self.delay)
            answer = answer(request) if callable(answer) else answer
        finally:
            with self._lock:
                self.running -= 1
        return answer_to(request, answer)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*arguments)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        judge = self.server.judge
        is_lookup = self.path.partition("?")[0].endswith(LOOKUPS)
        answer = (judge.look_up if is_lookup else judge.answer)(Request(self.path, headers, body))
        if answer is DROP:
            self.close_connection = True
            return
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        length = 10**6 if answer.drip else len(data)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": length,
            **answer.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(OSError):
            while answer.drip:
                self.wfile.write(b" ")
                time.sleep(0.05)
            self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with ScriptedJudge(delay=float(sys.argv[1]) if sys.argv[1:] else 0) as judge:
        print(judge.url, flush=True)
        threading.Event().wait()
