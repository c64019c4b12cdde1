"""A server on loopback with OpenAI's files and batches, which Azure and LiteLLM's proxy share."""

import json
import threading
import time
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.scripted_judge import LOOKUPS, Request, answer_to, share_of_top


def reply_to(line, answer=share_of_top):
    """The line of output for a line of input. `answer` is as for `ScriptedJudge`."""
    request = Request(line["url"], {}, line["body"])
    answer = answer_to(request, answer(request) if callable(answer) else answer)
    response = {"status_code": answer.status, "request_id": "r", "body": answer.body}
    return {"id": "batch_req", "custom_id": line["custom_id"], "response": response, "error": None}


class ScriptedBatches:
    """A batch is in progress at its first poll, and then ends as `ending`.

    `before` and `after` map a step, such as "create", to a function that runs round it. One that returns a
    status makes the step answer with that.
    """

    def __init__(self):
        self.answer, self.ending, self.answered = share_of_top, "completed", None
        self.files, self.batches, self.steps, self.seen = {}, {}, [], []
        self.before, self.after = {}, {}
        self.lookups = []  # Asking which models the server has is no step.
        self.uploads, self.deleted = [], []  # The fields of each upload's form, and the ids of files.
        self.overrides = {}  # Fields that a batch has once it has ended.
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.script = self
        self._server.handle_error = lambda *_: None  # Tests kill the client.
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def submitted(self):
        """The lines of each batch."""
        return [self._lines(batch) for batch in self.batches.values()]

    def upload(self, handler, data):
        form = BytesParser().parsebytes(
            f"Content-Type: {handler.headers['Content-Type']}\n\n".encode() + data
        )
        [content] = [part.get_payload(decode=True) for part in form.get_payload() if part.get_filename()]
        fields = [part for part in form.get_payload() if not part.get_filename()]
        self.uploads.append(
            {part.get_param("name", header="content-disposition"): part.get_payload() for part in fields}
        )
        is_azure = "api-key" in handler.headers
        return self._file(self._keep(content), "pending" if is_azure else "processed")

    def file(self, handler, data):
        return self._file(handler.parts[-1], "processed")

    def delete(self, handler, data):
        self.deleted.append(handler.parts[-1])
        return {"id": handler.parts[-1], "object": "file", "deleted": True}

    def live(self, handler, data):
        return reply_to({"url": handler.path, "custom_id": "", "body": json.loads(data)}, self.answer)[
            "response"
        ]["body"]

    def download(self, handler, data):
        return self.files[handler.parts[-2]]

    def create(self, handler, data):
        name = f"batch_{len(self.batches)}"
        head = {"id": name, "object": "batch", "status": "validating", "created_at": int(time.time())}
        self.batches[name] = head | json.loads(data)
        return self.batches[name]

    def list(self, handler, data):
        """One batch a page, so that a client has to turn pages."""
        names = [*reversed(self.batches)]
        after = parse_qs(urlsplit(handler.path).query).get("after")
        names = names[names.index(after[0]) + 1 :] if after else names
        return {
            "object": "list",
            "data": [self.batches[each] for each in names[:1]],
            "has_more": len(names) > 1,
        }

    def poll(self, handler, data):
        batch = self.batches[handler.parts[-1]]
        if batch["status"] == "validating":
            batch["status"] = "in_progress"
        elif batch["status"] == "in_progress":
            self._end(batch)
            batch |= self.overrides
        return batch

    def _end(self, batch):
        batch["status"], lines = self.ending, self._lines(batch)
        if self.ending == "failed":
            batch["errors"] = {"data": [{"code": "token_limit_exceeded", "message": "The queue is full."}]}
            return
        rows = [reply_to(line, self.answer) for line in lines[: self.answered]][::-1]
        good = [row for row in rows if row["response"]["status_code"] == 200]
        bad = [row for row in rows if row not in good]
        if self.ending == "expired":
            error = {"code": "batch_expired", "message": "Time ran out."}
            bad += [
                {"custom_id": each["custom_id"], "response": None, "error": error}
                for each in lines[len(rows) :]
            ]
        batch["request_counts"] = {"total": len(lines), "completed": len(good), "failed": len(bad)}
        for field, kept in (("output_file_id", good), ("error_file_id", bad)):
            if kept:
                batch[field] = self._keep("".join(json.dumps(row) + "\n" for row in kept).encode())

    def _lines(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    def _keep(self, content):
        self.files[name := f"file-{len(self.files)}"] = content
        return name

    def _file(self, name, status):
        facts = {
            "bytes": len(self.files[name]),
            "created_at": 1,
            "filename": "calls.jsonl",
            "purpose": "batch",
        }
        return {"id": name, "object": "file", "status": status, **facts}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script, self.parts = self.server.script, urlsplit(self.path).path.split("/")
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if urlsplit(self.path).path.endswith(LOOKUPS):
            script.lookups.append(self.path)
            self.send_error(404)
            return
        if self.command == "POST":
            step = {"files": "upload", "batches": "create"}.get(self.parts[-1], "live")
        elif self.command == "DELETE":
            step = "delete"
        else:
            by_id = "poll" if "batches" in self.parts else "file"
            step = {"content": "download", "batches": "list"}.get(self.parts[-1], by_id)
        script.steps.append(step)
        script.seen.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
        if not (status := script.before.get(step, int)()):
            body = getattr(script, step)(self, data)
            status = script.after.get(step, int)()
        body = {"error": {"message": f"scripted {status}"}} if status else body
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status or 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass
