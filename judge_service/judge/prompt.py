"""What a judge is asked: the words, and the schema of its reply."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from judge_service.extract.counts import count
from judge_service.judge.images import Image
from judge_service.rubric.graders import Criterion, JudgeSpec


@dataclass(frozen=True)
class Prompt:
    """`shown` is the sample's own text, in which a verdict may have been planted."""

    system: str
    user: str
    criteria: Mapping[str, Criterion]
    shown: tuple[str, ...]
    again: str
    whole_marks: bool = False
    images: tuple[Image, ...] = field(default=(), repr=False)

    def schema(self) -> dict[str, Any]:
        """One property for each criterion, with the reason first so that the mark can follow from it."""
        return _object(
            {
                name: _object({"reason": {"type": "string"}, "mark": _mark_schema(criterion)})
                for name, criterion in self.criteria.items()
            }
        )

    def messages(self, image_uris: list[str], fault: str | None = None) -> list[dict[str, Any]]:
        """The chat to send. `fault` says what was wrong with the last reply."""
        text = f"{self.user}\n\n{self.again.format(fault=fault)}" if fault else self.user
        parts = [{"type": "image_url", "image_url": {"url": uri}} for uri in image_uris]
        content = [*parts, {"type": "text", "text": text}] if parts else text
        return [{"role": "system", "content": self.system}, {"role": "user", "content": content}]


def write_prompt(
    spec: JudgeSpec,
    graded: str,
    context: Mapping[str, str],
    criteria: Mapping[str, Criterion],
    images: tuple[Image, ...] = (),
) -> Prompt:
    """The fixed words come first, for reuse, and the criteria last, where small models heed them."""
    words = _wording(spec.language)
    titles = words["titles"]
    shown = (*context.values(), graded)
    fence = _fence(shown)
    parts = [
        _block(titles.get(name, name.removeprefix("metadata.")), f"data-{fence}", text)
        for name, text in context.items()
    ]
    parts.append(_block(titles["graded"], f"text-{fence}", graded))
    if "counts" in spec.show:
        parts.append(words["counts"].format(**count(graded)._asdict()))
    asks = (_ask(name, criterion, words) for name, criterion in criteria.items())
    parts.append("\n".join([words["criteria"].format(tag=f"text-{fence}"), *asks]))
    shape = ", ".join(f'"{name}": {{"reason": "...", "mark": ...}}' for name in criteria)
    parts.append(f"{words['reply']}\n{{{shape}}}")
    system = "\n\n".join(filter(None, [words["role"], spec.instructions, *_worked(spec, criteria, words)]))
    whole_marks = spec.criteria_from is not None
    return Prompt(system, "\n\n".join(parts), criteria, shown, words["again"], whole_marks, images)


@cache
def _wording(language: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "wording" / f"{language}.toml").read_text("utf-8"))


def _fence(texts: tuple[str, ...]) -> str:
    """A tag that none of the texts can close. It comes from them, not from chance, so that it caches."""
    joined = "\0".join(texts)
    digest = hashlib.sha256(joined.encode()).hexdigest()
    return next(digest[:length] for length in range(6, 65) if digest[:length] not in joined)


def _block(title: str, tag: str, text: str) -> str:
    return f"{title}:\n<{tag}>\n{text}\n</{tag}>"


def _ask(name: str, criterion: Criterion, words: dict[str, Any]) -> str:
    if levels := criterion.level_names:
        scale = words["levels"].format(levels=" / ".join(levels))
        meanings = criterion.levels if isinstance(criterion.levels, dict) else {}
    else:
        scale = words["number"].format(max=f"{criterion.top:g}")
        meanings = {f"{mark:g}": meaning for mark, meaning in sorted(criterion.anchors.items(), reverse=True)}
    # On one line, a criterion that came from a sample cannot pose as another part of the prompt.
    line = f"- {name}: {' '.join(criterion.ask.split())} {scale}"
    return "\n".join([line, *(f"  {mark}: {meaning}" for mark, meaning in meanings.items())])


def _worked(spec: JudgeSpec, criteria: Mapping[str, Criterion], words: dict[str, Any]) -> list[str]:
    blocks = []
    for example in spec.worked_examples:
        verdict = {
            name: {"reason": example.reason, "mark": _plain(mark)}
            for name, mark in example.marks.items()
            if name in criteria
        }
        if verdict:
            block = _block(words["worked_example"], f"example-{_fence((example.text,))}", example.text)
            blocks.append(f"{block}\n{words['its_marks']}: {json.dumps(verdict, ensure_ascii=False)}")
    return blocks


def _mark_schema(criterion: Criterion) -> dict[str, Any]:
    if levels := criterion.level_names:
        return {"type": "string", "enum": levels}
    whole = all(float(mark).is_integer() for mark in (criterion.top, *criterion.anchors))
    return {"type": "integer" if whole else "number", "minimum": 0, "maximum": _plain(criterion.top)}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _plain(mark: float | str) -> float | str:
    return int(mark) if isinstance(mark, float) and mark.is_integer() else mark
