"""The checks that a rule can make. Each function is one key, and each takes time in line with the text."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from judge_service.graders.fields import caseless
from judge_service.graders.rule.check import Bounds, Finding, Subject, check, quoted
from judge_service.graders.rule.json_checks import Schema, check_json
from judge_service.graders.rule.language import Language, detect_language
from judge_service.graders.rule.tool_calls import ToolUse, calls_of, written_calls
from judge_service.patterns import compile_pattern
from judge_service.reading import counts
from judge_service.spec import Part, Text

Findings = Iterator[Finding]

_BULLET = re.compile(r"^[ \t]*+[-*+][ \t]++(?![-* \t]*+\r?$)\S", re.MULTILINE)  # not the divider * * *
_NUMBERED = re.compile(r"^[ \t#*]*+\d{1,3}[.)]\**+[ \t]++\S", re.MULTILINE)
# The first branch takes a bullet's asterisk, so that it opens no highlight.
_HIGHLIGHT = re.compile(r"^[ \t]*+\*[ \t]|(\*\*?)(?P<text>[^*\n]++)\1", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\[[^\[\]\n]*+\]")
_TITLE = re.compile(r"<<(?!<)(?P<text>(?:(?!<<|>>).)++)>>")


def _pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


def _trimmed(text: str) -> str:
    if not text.strip():
        raise ValueError("this is blank; write something, or remove it")
    return text.strip()


Pattern = Annotated[Text, AfterValidator(_pattern)]
Phrase = Annotated[Text, AfterValidator(_trimmed)]
Texts = Annotated[
    list[Text], Field(max_length=500), BeforeValidator(_listed, json_schema_input_type=Text | list[Text])
]


class Length(Bounds):
    """The counts that are allowed, and how to count."""

    split: Literal["prose", "punctuation"] = Field("prose", description="As a reader would, or at each mark.")


@check()
def words(given: Length, subject: Subject) -> Findings:
    """The number of words."""
    count = counts.count_words if given.split == "prose" else counts.count_letter_runs
    yield given.compare(count(subject.text), "word")


@check()
def sentences(given: Length, subject: Subject) -> Findings:
    """The number of sentences."""
    count = counts.count_sentences if given.split == "prose" else counts.count_stops
    yield given.compare(count(subject.text), "sentence")


@check()
def paragraphs(given: Bounds, subject: Subject) -> Findings:
    """The number of paragraphs."""
    yield given.compare(counts.count_paragraphs(subject.text), "paragraph")


def _occurs(sought: str, subject: Subject) -> Finding:
    span = next(subject.find(sought), None)
    return Finding(bool(span), f"{quoted(sought)} {'occurs' if span else 'does not occur'}", span)


@check()
def contains(given: Texts, subject: Subject) -> Findings:
    """Texts that must all occur."""
    yield from (_occurs(text, subject) for text in given)


@check()
def excludes(given: Texts, subject: Subject) -> Findings:
    """Texts that must not occur."""
    yield from (found._replace(holds=not found.holds) for found in contains(given, subject))


@check(runs_patterns=True)
def regex(given: Pattern, subject: Subject) -> Findings:
    """A pattern that must occur."""
    hint = "rewrite it so that no repeat holds another, or can match the same text in two ways"
    with subject.time_limit.running("the pattern", hint):
        span = subject.time_limit.search(given, subject.text, subject.ignore_case)
    yield Finding(bool(span), "the pattern matches" if span else "the pattern does not match", span)


@check()
def valid_json(given: bool, subject: Subject) -> Findings:
    """The whole text must be JSON."""
    yield check_json(subject)


@check(runs_patterns=True)
def json_schema(given: Schema, subject: Subject) -> Findings:
    """The whole text must be JSON that fits this JSON Schema."""
    yield check_json(subject, given)


@check()
def contains_any(given: Texts, subject: Subject) -> Findings:
    """Texts of which at least one must occur."""
    none = Finding(False, f"none of these occurs: {', '.join(map(quoted, given[:10]))}")
    yield next((found for found in contains(given, subject) if found.holds), none)


class Occurrences(Bounds):
    """A text, and how often it may occur."""

    of: Text = Field(description="A letter, a word or any other text.")


@check()
def occurrences(given: Occurrences, subject: Subject) -> Findings:
    """How often a letter, a word or another text occurs."""
    starts = {start for start, _ in subject.find(given.of)}
    yield given.compare(len(starts), "occurrence", f" of {quoted(given.of)}")


def _edge(sought: str, subject: Subject, at_start: bool) -> Finding:
    text, verb = subject.text, "starts" if at_start else "ends"
    # The phrase may have quotes of its own, so the text is first tried with them.
    for margin in (None, '"“” \t\r\n') if subject.allow_quotes else (None,):
        edge = len(text) - len(text.lstrip(margin)) if at_start else len(text.rstrip(margin))
        for spelling in subject.spellings(sought):
            inner = edge + len(spelling) if at_start else max(0, edge - len(spelling))
            start, end = sorted((edge, min(inner, len(text))))
            cuts_word = subject.whole_words and counts.is_inside_word(text, inner)
            if subject.folded[start:end] == spelling and not cuts_word:
                return Finding(True, f"it {verb} with {quoted(sought)}", (start, end))
    return Finding(False, f"it {verb} with {quoted(text[start:end])}, not {quoted(sought)}", (start, end))


@check()
def starts_with(given: Phrase, subject: Subject) -> Findings:
    """The text's first characters."""
    yield _edge(given, subject, at_start=True)


@check()
def ends_with(given: Phrase, subject: Subject) -> Findings:
    """The text's last characters."""
    yield _edge(given, subject, at_start=False)


@check()
def wrapped_in(given: Phrase, subject: Subject) -> Findings:
    """A mark, such as a quote, that both opens and closes the text."""
    text = subject.text.strip()
    holds = text.startswith(given) and text[len(given) :].endswith(given)
    yield Finding(holds, f"it is {'' if holds else 'not '}wrapped in {given[:80]}")


class FirstWord(Part):
    """A paragraph, and the word that it must start with."""

    word: Phrase = Field(description="The word. An opening quote may come before it.")
    paragraph: int = Field(1, ge=1, description="Which paragraph, from 1.")
    not_before: Text | None = Field(None, description="Marks that may not follow the word directly.")


@check()
def first_word(given: FirstWord, subject: Subject) -> Findings:
    """The word that a paragraph starts with."""
    blocks = counts.split_blocks(subject.text)
    if len(blocks) < given.paragraph:
        yield Finding(False, f"there is no paragraph {given.paragraph}")
        return
    block = blocks[given.paragraph - 1].lstrip("\"'“‘«„")
    holds = any(
        subject.fold(block[: len(word)]) == word
        and not counts.is_inside_word(block, len(word))
        and not block.startswith(tuple(given.not_before or ""), len(word))
        for word in subject.spellings(given.word)
    )
    reason = f"paragraph {given.paragraph} starts with {quoted(''.join(block.split(maxsplit=1)[:1]))}"
    yield Finding(holds, reason if holds else f"{reason}, not {quoted(given.word)}")


@check()
def case(given: Literal["lower", "upper"], subject: Subject) -> Findings:
    """Every letter is small, or every letter is a capital."""
    text, wanted = subject.text, "small letters" if given == "lower" else "capitals"
    if text.islower() if given == "lower" else text.isupper():
        yield Finding(True, f"it is all in {wanted}")
        return
    is_wrong = str.isupper if given == "lower" else str.islower
    at = next((at for at, letter in enumerate(text) if is_wrong(letter)), None)
    if at is None:
        yield Finding(False, f"it has no {wanted}")
    else:
        yield Finding(False, f"{quoted(text[at : at + 20].split()[0])} is not in {wanted}", (at, at + 1))


@check()
def capital_words(given: Bounds, subject: Subject) -> Findings:
    """The number of words that are all in capitals."""
    yield given.compare(counts.count_capital_words(subject.text), "word", " in capitals")


@check()
def language(given: Language, subject: Subject) -> Findings:
    """The language that most of the text is in, as an ISO 639-1 code."""
    found = detect_language(subject.text)
    reason = f"the language is {found or 'unknown'}"
    yield Finding(found == given, reason if found == given else f"{reason}, not {given}")


@check()
def characters(given: Bounds, subject: Subject) -> Findings:
    """The number of characters, less the white space at both ends."""
    yield given.compare(len(subject.text.strip().replace("\r\n", "\n")), "character")


@check()
def lines(given: Bounds, subject: Subject) -> Findings:
    """The number of lines that are not blank."""
    yield given.compare(sum(1 for line in subject.text.splitlines() if line.strip()), "line")


@check()
def bullets(given: Bounds, subject: Subject) -> Findings:
    """The number of Markdown bullet points."""
    yield given.compare(len(_BULLET.findall(subject.text)), "bullet")


@check()
def numbered_items(given: Bounds, subject: Subject) -> Findings:
    """The number of lines that start like `1.` or `1)`."""
    yield given.compare(len(_NUMBERED.findall(subject.text)), "numbered item")


@check()
def highlights(given: Bounds, subject: Subject) -> Findings:
    """The number of passages in *single* or **double** asterisks."""
    found = sum(1 for _, text in _HIGHLIGHT.findall(subject.text) if text.strip())
    yield given.compare(found, "highlight")


@check()
def placeholders(given: Bounds, subject: Subject) -> Findings:
    """The number of placeholders in square brackets, such as [name]."""
    yield given.compare(len(_PLACEHOLDER.findall(subject.text)), "placeholder")


@check()
def title(given: bool, subject: Subject) -> Findings:
    """There is a title in double angle brackets, such as <<Joy>>."""
    if found := next((match for match in _TITLE.finditer(subject.text) if match["text"].strip()), None):
        yield Finding(True, f"the title is {quoted(found['text'])}", found.span())
    else:
        yield Finding(False, "there is no title in << >>")


class Sections(Bounds):
    """The word that opens a section, and how many there may be."""

    marker: Phrase = Field(description='The word before each number, as in "Section 2".')


@check()
def sections(given: Sections, subject: Subject) -> Findings:
    """The number of sections that open with a word and a number."""
    number = re.compile(r"\s?\d")
    starts = {start for start, end in subject.find(given.marker) if number.match(subject.text, end)}
    yield given.compare(len(starts), "section", f" marked {quoted(given.marker)}")


class Parts(Bounds):
    """A divider, and how many parts it may cut the text into."""

    divider: Text = Field(description='Such as "***". White space stands for an empty line.')
    distinct: bool = Field(False, description="No two parts may be the same.")


@check()
def parts(given: Parts, subject: Subject) -> Findings:
    """The number of parts between dividers. None but the first and the last may be empty."""
    if given.divider.isspace():
        yield given.compare(len(found := counts.split_blocks(subject.text)), "part")
    else:
        pieces = [piece.strip() for piece in subject.text.split(given.divider)]
        yield given.compare(len(found := list(filter(None, pieces))), "part", f" by {quoted(given.divider)}")
        if not all(pieces[1:-1]):
            yield Finding(False, "there is nothing between two dividers")
    if given.distinct and len(set(found)) < len(found):
        yield Finding(False, "two parts are the same")


@check()
def postscript(given: Phrase, subject: Subject) -> Findings:
    """The marker of a postscript, such as P.S., in any case and with or without spaces after its points."""
    marker = r"\. ?".join(re.escape(piece.strip()) for piece in caseless(given).split("."))
    found = re.search(rf"(?<![^\W_]){marker}", caseless(subject.text))
    reason = f"there is {'a' if found else 'no'} postscript marked {quoted(given)}"
    yield Finding(bool(found), reason, found.span() if found else None)


def _named(given: Any) -> Any:
    return {"name": given} if isinstance(given, str) else given


Tool = Annotated[ToolUse, BeforeValidator(_named, json_schema_input_type=Text | ToolUse)]


@check(reads_text=False)
def tool_called(given: Tool, subject: Subject) -> Findings:
    """A call of this tool has at least these arguments."""
    calls = calls_of(subject.sample)
    if call := next(filter(given.fits, calls), None):
        yield Finding(True, f"{quoted(given.name)} is called with {_brief(call.arguments)}")
    elif tried := [call.arguments for call in calls if call.name == given.name]:
        shown = " and ".join(map(_brief, tried[:3]))
        yield Finding(False, f"{quoted(given.name)} is called with {shown}, not {_brief(given.arguments)}")
    elif calls:
        others = ", ".join(quoted(name) for name in list(dict.fromkeys(call.name for call in calls))[:10])
        yield Finding(False, f"{quoted(given.name)} is not called, only {others}")
    else:
        yield Finding(False, "no tool is called")


@check(reads_text=False)
def tool_not_called(given: Tool, subject: Subject) -> Findings:
    """No call of this tool has these arguments."""
    # A call that is only text earns nothing, but a trainer may well have run it.
    texts = [turn.text for turn in subject.sample.conversation if turn.is_assistant]
    if call := next((call for text in texts for call in written_calls(text) if given.fits(call)), None):
        yield Finding(False, f"{quoted(given.name)} is called in the text with {_brief(call.arguments)}")
    else:
        yield from (found._replace(holds=not found.holds) for found in tool_called(given, subject))


def _brief(arguments: Any) -> str:
    return json.dumps(arguments, ensure_ascii=False)[:200]
