"""The prompts of format 2 rubrics, and of marks from probabilities. Their words are in `templates/`."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from judge_service.errors import GradingError
from judge_service.judge.criterion import Criterion
from judge_service.judge.prompts.prompt import Prompt, Question, fence, plain_mark
from judge_service.reading.counts import Counts, count


class _Block(NamedTuple):
    name: str
    tag: str
    text: str


class _Level(NamedTuple):
    """A mark that the prompt explains. On a numeric scale, `step` stands in for a missing `meaning`."""

    name: str
    mark: float
    meaning: str | None = None
    step: Literal["top", "middle", "bottom"] | None = None


class _Criterion(NamedTuple):
    name: str
    ask: str
    from_sample: bool
    is_penalty: bool
    levels: tuple[_Level, ...]  # highest first
    bottom: str
    top: str | None  # This is None if the marks are named levels.
    is_whole: bool
    half: str | None


class _Example(NamedTuple):
    input: str | None
    shown: tuple[tuple[str, str], ...]
    text: str
    reason: str
    marks: str


class _Answers(NamedTuple):
    style: Literal["words", "digits", "letters"]
    labels: list[str]
    marks: list[float]


def write_reasoned_prompt(question: Question) -> Prompt:
    """Write a prompt that asks for a reason and a mark for each criterion.

    The part that is fixed by the rubric goes in the system message, so that a provider can cache it.
    """
    prompt = Prompt(question, "", "", format_version=2)
    criteria = [_describe(prompt, name) for name in question.criteria]
    own = tuple(criterion for criterion in criteria if not criterion.from_sample)
    brought = tuple(criterion for criterion in criteria if criterion.from_sample)
    shape = ", ".join(f'"{name}": {{"reason": "...", "mark": ...}}' for name in question.criteria)
    words = _words(question.language, question.kind)
    system = _render(words.reasoned_system, _instructions(question), own, _examples(question))
    closing = _render(words.reasoned_closing, brought, f"{{{shape}}}", len(question.images))
    context_blocks, text_blocks, counts = _material(question)
    context = words.context(context_blocks)
    user = f"{context}{words.texts(text_blocks, counts)}{closing}"
    again = _render(words.again)
    return Prompt(question, system.strip(), user.strip(), again.strip(), 2, shared_length=len(context))


def write_one_token_prompt(question: Question) -> Prompt:
    """Write a prompt about one criterion that is answered with a single token.

    The criterion comes last, so that all the prompts for a sample share the same prefix.
    """
    prompt = Prompt(question, "", "", format_version=2)
    ((name, criterion),) = question.criteria.items()
    described = _describe(prompt, name)
    words = _words("en", question.kind)
    answers = _answers(criterion, described)
    system = _render(words.one_token_system, _instructions(question), _examples(question, all_marks=True))
    material = words.one_token_material(*_material(question), _tag_suffix(question))
    return replace(
        prompt,
        system=system.strip(),
        user=f"{material}{words.one_token_closing(described, answers)}".strip(),
        shared_length=len(material),
        answers=dict(zip(answers.labels, answers.marks, strict=True)),
    )


def _tag_suffix(question: Question) -> str:
    """Return a suffix for the prompt's tags that the sample cannot predict.

    None is needed if the texts have no angle bracket, because then they cannot close a tag.
    """
    shown = question.shown
    return f"-{fence(shown, shown)}" if any("<" in normalize("NFKC", text) for text in shown) else ""


def _answers(criterion: Criterion, described: _Criterion) -> _Answers:
    """Choose the answers that the judge may give.

    Each answer must be recognizable by its first token, which rules out arbitrary level names and the number
    10.
    """
    if criterion.level_names == ["yes", "no"] or described.from_sample:
        return _Answers("words", ["Yes", "No"], [criterion.top, 0])
    if criterion.max is not None and criterion.max <= 9 and criterion.has_whole_marks:
        marks = range(int(criterion.max), int(criterion.min) - 1, -1)
        return _Answers("digits", list(map(str, marks)), list(marks))
    if criterion.level_names == ["yes", "partly", "no"] or not (criterion.level_names or criterion.anchors):
        return _Answers("words", ["Yes", "Partly", "No"], [level.mark for level in described.levels])
    if len(described.levels) > 20:  # Providers give at most 20 probabilities.
        problem = f'"{described.name}" has {len(described.levels)} levels, and probabilities serve at most 20'
        raise GradingError("bad_sample", problem, "set {JUDGE_MARKS} to reasoned")
    letters = list(ascii_uppercase[: len(described.levels)])
    return _Answers("letters", letters, [level.mark for level in described.levels])


def _describe(prompt: Prompt, name: str) -> _Criterion:
    criterion, from_sample = prompt.criteria[name], name in prompt.question.from_sample
    half = prompt.half_mark(criterion)
    return _Criterion(
        name=name,
        # Keep a criterion from a sample on one line, so that it cannot pose as another part of the prompt.
        ask=" ".join(criterion.ask.split()) if from_sample else criterion.ask.strip(),
        from_sample=from_sample,
        is_penalty=criterion.weight < 0,
        levels=_levels(criterion),
        bottom=f"{criterion.min:g}",
        top=None if criterion.max is None else f"{criterion.top:g}",
        is_whole=criterion.has_whole_marks,
        half=f"{half:g}" if half else None,
    )


def _levels(criterion: Criterion) -> tuple[_Level, ...]:
    top = criterion.top
    if names := criterion.level_names:
        meanings = criterion.levels if isinstance(criterion.levels, dict) else {}
        return tuple(
            _Level(name, top - rank, meanings.get(name, "").rstrip(".")) for rank, name in enumerate(names)
        )
    highest, middle, lowest = _plain_levels(criterion.min, top)
    if not criterion.anchors:
        return highest, middle, lowest
    levels = {top: highest, float(criterion.min): lowest}
    levels |= {mark: _Level(f"{mark:g}", mark, text.rstrip(".")) for mark, text in criterion.anchors.items()}
    return tuple(levels[mark] for mark in sorted(levels, reverse=True))


@lru_cache(maxsize=256)
def _plain_levels(bottom: float, top: float) -> tuple[_Level, _Level, _Level]:
    half = (bottom + top) / 2
    middle = _Level(f"{half:g}", half, step="middle")
    return _Level(f"{top:g}", top, step="top"), middle, _Level(f"{bottom:g}", bottom, step="bottom")


def _instructions(question: Question) -> str | None:
    return question.instructions and question.instructions.strip()


def _examples(question: Question, all_marks: bool = False) -> tuple[_Example, ...]:
    """Return the worked examples with their marks for this question's criteria, or with all their marks."""
    examples = []
    for example in question.worked_examples:
        marks = {name: mark for name, mark in example.marks.items() if all_marks or name in question.criteria}
        if marks:
            listed = "; ".join(f"{name} = {plain_mark(mark)}" for name, mark in marks.items())
            shown = tuple((name.removeprefix("metadata."), text) for name, text in example.shown.items())
            examples.append(_Example(example.input, shown, example.text, example.reason, listed))
    return tuple(examples)


def _material(question: Question) -> tuple[list[_Block], list[_Block], Counts | None]:
    """The context, the texts under review, and the counts if the judge is shown them."""
    data_tag, text_tag = question.tags()
    return (
        [_Block(name.removeprefix("metadata."), data_tag, text) for name, text in question.context.items()],
        [_Block("", text_tag, text) for text in question.texts],
        count(question.texts[0]) if question.show_counts else None,
    )


@lru_cache(maxsize=512)
def _render(macro: Callable[..., str], *arguments: Hashable) -> str:
    """Render a part that many prompts share, and cache the result.

    Collections are passed as tuples, so their order is part of the cache key.
    """
    return macro(*arguments)


@cache
def _words(language: str, kind: str) -> Any:
    """The template's macros, for questions of this kind."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(Path(__file__).parent / "templates")
    environment = Environment(loader=loader, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    return environment.get_template(f"{language}.jinja").make_module({"kind": kind})
