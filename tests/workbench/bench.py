"""The page, as a user handles it."""

import json
import os

import httpx
import pytest
from playwright.sync_api import expect

# Only a failure waits this long. On a busy machine the first judge call, which imports LiteLLM, takes 30 s.
PATIENCE_MS = int(os.environ.get("JUDGE_TEST_PATIENCE", 120)) * 1000

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""

TOOL_USE = {
    "input": "Weather?",
    "output": [
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "function": {"name": "weather", "arguments": '{"in": "Oslo"}'}}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "rain"},
        {"role": "assistant", "content": "It rains."},
    ],
}


class Bench:
    def __init__(self, page, served, url=None):
        self.page = page
        self.served = served
        self.requests = []
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(url or served.url)

    def __getitem__(self, id_):
        return self.page.locator(f"#{id_}")

    @property
    def text(self):
        return self["rubric-text"].input_value()

    def new_tab(self):
        return type(self)(self.page.context.new_page(), self.served, self.page.url)

    def ready(self):
        expect(self["checked"]).to_have_text("✓ Valid")
        return self

    def pick(self, name):
        self["rubrics"].select_option(name)
        expect(self["lines"]).to_contain_text(f"name: {name}")
        self.ready()

    def write(self, text):
        self["rubric-text"].fill(text)
        self.ready()

    def paste(self, sample):
        self.page.locator("#view").get_by_text("JSON").click()
        self["sample-json"].fill(sample if isinstance(sample, str) else json.dumps(sample))

    def field(self, name):
        return self.page.locator(f"#fields [name={name}]")

    def drop(self, files):
        self.page.evaluate(DROP, [[name, list(data)] for name, data in files.items()])

    def drop_folder(self, folder):
        """Only the browser itself can make the entry of a folder."""
        data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
        session = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 20, "data": data})

    def score(self, total):
        self["score"].click()
        expect(self["stop"]).to_be_hidden()
        expect(self["total"]).to_have_text(total)

    def weigh(self, name, weight):
        self.page.get_by_label(f"Exact weight of {name}", exact=True).fill(str(weight))

    def assert_total_is_the_servers(self):
        """The server is asked apart from the page, with the text that the editor now holds."""
        expect(self["result"]).not_to_have_attribute("aria-busy", "true")
        seconds = PATIENCE_MS / 1000
        with httpx.Client(base_url=self.served.url, trust_env=False, verify=False, timeout=seconds) as client:
            rubric = client.post("/v1/rubrics/check", content=self.text).json()["rubric"]
            body = {"rubric": rubric, "sample": json.loads(self["sample-json"].input_value())}
            score = client.post("/v1/score", json=body).json()["score"]
        assert float(self["total"].get_attribute("title")) == pytest.approx(score, abs=1e-12)
