"""The prompts of format 1 rubrics. Their bytes never change, since users have paid for those verdicts."""

import json
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from judge_service.judge.criterion import Criterion
from judge_service.judge.prompts.prompt import Prompt, Question, fence, plain_mark
from judge_service.reading.counts import count


def write_format1_prompt(question: Question) -> Prompt:
    words, criteria, (graded,) = _wording(question.language), question.criteria, question.texts
    titles = words["titles"]
    data_tag, text_tag = question.tags()
    parts = [
        _block(titles.get(name, name.removeprefix("metadata.")), data_tag, text)
        for name, text in question.context.items()
    ]
    parts.append(_block(titles["graded"], text_tag, graded))
    if question.show_counts:
        parts.append(words["counts"].format(**count(graded)._asdict()))
    asks = [
        _ask(name, criterion, name in question.from_sample, words) for name, criterion in criteria.items()
    ]
    if len(asks) == 1:
        parts += asks
    else:
        shape = ", ".join(f'"{name}": {{"reason": "...", "mark": ...}}' for name in criteria)
        parts += [
            "\n".join([words["criteria"].format(tag=text_tag), *asks]),
            f"{words['shape']}\n{{{shape}}}",
        ]
    opening = [words["role"], question.instructions, words["reply"], *_worked(question, words)]
    system = "\n\n".join(filter(None, opening))
    return Prompt(question, system, "\n\n".join(parts), words["again"])


@cache
def _wording(language: str) -> dict[str, Any]:
    return tomllib.loads(
        (Path(__file__).parent / "templates" / f"format1.{language}.toml").read_text("utf-8")
    )


def _block(title: str, tag: str, text: str) -> str:
    return f"{title}:\n<{tag}>\n{text}\n</{tag}>"


def _ask(name: str, criterion: Criterion, from_sample: bool, words: dict[str, Any]) -> str:
    # Keep the criterion on one line, so that one from a sample cannot pose as another part of the prompt.
    ask = " ".join(criterion.ask.split())
    question = words["requirement"].format(ask=ask) if from_sample else ask
    return f"- {name}: {question} {_scale(criterion, words)}."


def _scale(criterion: Criterion, words: dict[str, Any]) -> str:
    if isinstance(criterion.levels, dict):
        return f"{words['levels']} {_meanings(criterion.levels)}"
    if levels := criterion.level_names:
        return f"{words['levels']} {' / '.join(levels)}"
    anchors = sorted((criterion.anchors or _plain_anchors(criterion.top, words)).items(), reverse=True)
    meanings = _meanings({f"{mark:g}": meaning for mark, meaning in anchors})
    return f"{words['number'].format(max=f'{criterion.top:g}')} {meanings}"


def _plain_anchors(top: float, words: dict[str, Any]) -> dict[float, str]:
    """Return the default meanings of the top, middle and bottom marks.

    On a scale from 0 to 1 the middle mark is 0, so the bottom's meaning replaces the middle's.
    """
    meanings = words["anchors"]
    return {top // 2: meanings["middle"], 0: meanings["bottom"], top: meanings["top"]}


def _meanings(meanings: Mapping[str, str]) -> str:
    return "; ".join(f"{mark} = {meaning.rstrip('.')}" for mark, meaning in meanings.items())


def _worked(question: Question, words: dict[str, Any]) -> list[str]:
    blocks = []
    for example in question.worked_examples:
        verdict = {
            name: {"reason": example.reason, "mark": plain_mark(mark)}
            for name, mark in example.marks.items()
            if name in question.criteria
        }
        if verdict:
            tag = f"example-{fence([example.text], [example.text])}"
            block = _block(words["worked_example"], tag, example.text)
            for name, text in reversed(example.shown.items()):
                block = f"{_block(name.removeprefix('metadata.'), tag, text)}\n{block}"
            if example.input:
                block = f"{_block(words['titles']['input'], tag, example.input)}\n{block}"
            blocks.append(f"{block}\n{words['its_marks']}: {json.dumps(verdict, ensure_ascii=False)}")
    return blocks
