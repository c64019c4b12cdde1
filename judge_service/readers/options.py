"""Options that exist only in the prompt's text."""

import re
from typing import Any

_LABEL = r"[(（]?([A-Z])(?:[)）][.:]?|[．、：]|[.:](?![A-Za-z]\.))[ \t]*"
_AT_LINE_START = re.compile(rf"^[ \t]*(?:[-*] )?{_LABEL}", re.MULTILINE)
_ANYWHERE = re.compile(rf"(?<![^\s。；;，？?：]){_LABEL}")
_TEMPLATE_TOKEN = re.compile(r"<\|\w+\|>|<end_of_turn>|\[/INST\]|</s>")
_NOT_AN_OPTION = re.compile(r"[\s,，、/]*+(?:or|and|或|veya)?\s*")
_MAX_PROMPT = 50_000  # options stand at the end


def options_in(prompt: Any, target: Any) -> list[str] | None:
    """The last list lettered from A, since worked examples come first. None unless it is surely whole."""
    text = _last_question(prompt)[-_MAX_PROMPT:]
    labels = _last_run(text, _AT_LINE_START, 0)
    # Options may share a line, all of them or in pairs.
    inline = _last_run(text, _ANYWHERE, labels[0].start() if labels else 0)
    if not labels or (len(inline) > len(labels) and inline[0].end() == labels[0].end()):
        labels = inline
    if not labels:
        return None
    ends = [label.start() for label in labels[1:]]
    options = [text[label.end() : end].strip() for label, end in zip(labels, ends, strict=False)]
    options.append(_TEMPLATE_TOKEN.split(text[labels[-1].end() :].lstrip().partition("\n")[0])[0].strip())
    last = labels[-1][1]
    skipped = any(0 < ord(label[1]) - ord(last) <= 2 for label in _ANYWHERE.finditer(text, labels[-1].end()))
    beyond = isinstance(target, str) and re.fullmatch("[A-J]+", target) and max(target) > last
    return None if skipped or beyond or any(map(_NOT_AN_OPTION.fullmatch, options[:-1])) else options


def _last_question(prompt: Any) -> str:
    if isinstance(prompt, list):
        turns = [turn for turn in prompt if isinstance(turn, dict) and turn.get("role", "user") == "user"]
        prompt = turns[-1].get("content") if turns else None
    if isinstance(prompt, list):
        prompt = "\n".join(str(part.get("text") or "") for part in prompt if isinstance(part, dict))
    return prompt if isinstance(prompt, str) else ""


def _last_run(text: str, pattern: re.Pattern[str], start: int) -> list[re.Match[str]]:
    runs: list[list[re.Match[str]]] = []
    for label in pattern.finditer(text, start):
        if label[1] == "A":
            runs.append([label])
        elif runs and ord(label[1]) == ord(runs[-1][-1][1]) + 1:
            runs[-1].append(label)
    return next((run for run in reversed(runs) if len(run) > 1), [])
