"""Find the parts of an output that its marks set apart: thinking, a tool's part, end marks and comments.

A mark that the reply only talks about, in code, in quotes or in the middle of a sentence, sets nothing apart.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

_NAMES = "think|thinking|thought|longcat_think|seed:think"
_OPENS = (
    rf"<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel>thought"
    r"|<\|START_THINKING\|>|<start_working_out>"
    r"|(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary to=)"
    r"|(?-i:assistantanalysis|assistantcommentary to=)"
)
_CLOSES = (
    rf"</(?:{_NAMES})>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<channel\|>|<\|END_THINKING\|>"
    r"|<end_working_out>|(?-i:\[BEGIN FINAL RESPONSE\])"
    r"|<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>|(?-i:assistantfinal)"
)
# gpt-oss's first channel without its tokens. Its text follows with no space, which a name in code does too.
_BARE_ANALYSIS = re.compile(
    r"\s*(?:assistant)?(?:(?:analysis|commentary) to=\w"
    r'|analysis(?=[^\W_]|[\\$]|(?:"|\*\*)\w|\(\w\) \w|\s(?:We need|The user) )'
    r"(?![a-zA-Z\d]+(?: ?=|\(|\.[a-z])))"
)
_THINKING_TAG = re.compile(f"(?P<closes>{_CLOSES})|{_OPENS}", re.IGNORECASE)

_CALL = re.compile(r"<(tool_call|search)>")
_CALL_END = re.compile(r"</(?:tool_call|search|query|python|code)>|<\|end_(?:of|search)_query\|>")
_RESULT_ENDS = {
    "[TOOL_RESULTS]": "[/TOOL_RESULTS]",
    "<｜tool▁output▁begin｜>": "<｜tool▁output▁end｜>",
    "<|begin_of_documents|>": "<|end_of_documents|>",
    "<|begin_search_result|>": "<|end_search_result|>",
}
# Ordinary XML has elements with the names in the second group, so those count only after a call.
_RESULT = re.compile(
    r"<(?P<name>tool_(?:response|result|output)s?|function_results?"
    r"|(?P<ordinary>information|observation|interpreter|result|documents|search_results?))"
    rf'(?: \w+="[^"<>]*")*+>|{"|".join(map(re.escape, _RESULT_ENDS))}'
)
# These results have no mark of their own: a program's output after its code, and the observation after a
# ReAct action. An ordinary reply may show the same, so they are only passed over in the search for an answer.
_PLAIN_RESULT = re.compile(
    r"(?s)```\s{1,4}(?P<block>```output\n.*?(?:```|\Z))"
    r"|</(?:python|code)>\s{0,4}(?P<element><output>.{0,2000}?(?:</output>|\Z))"
    r"|(?<![^\n])Action[^\n:]{0,9}:[^\n]*+\n\s{0,4}"
    r"(?P<line>Observation ?\d*:(?:.{0,2000}?(?=\nThought)|[^\n]*))"
)
_ROOT_ELEMENT = re.compile(r"\s*(?:<\?xml[^<>]*>\s*)?<(\w+)")
_STARTS_WITH_A_TAG = re.compile(r"\s*<")
_RESULT_ROLE = re.compile(r"(?:<\|im_end\|>\s*)?(?:<\|im_start\|>|\n|(?<=>))(?:user|tool)\s*\Z")
_REPLY_ROLE = re.compile(r"\s*(?:<\|im_end\|>\s*)?(?:<\|im_start\|>)?assistant(?=\n|\Z)")

_END_TOKEN = (
    r"<\|(?:im_end|end|endoftext|end_of_text|eot_id|eom_id|end_of_turn|END_OF_TURN_TOKEN|return)\|>"
    r"|<｜end▁of▁sentence｜>|<end_of_turn>|<turn\|>|<eos>|<seed:eos>|</s>"
    r"|<\|END_RESPONSE\|>|\[\|endofturn\|\]|\[END FINAL RESPONSE\]"
)
# GAOKAO-Bench's prompts ask for <eoe> after the explanation, and <eoa> after the answer. Padding does not end
# the turn either, since it may stand before the reply.
_END_MARK = re.compile(rf"(?P<token>{_END_TOKEN})|<eo[ae]>|<pad>|<\|(?:pad|finetune_right_pad_id)\|>")
_BRACKETED_MARK = re.compile(r"\[(?:(?i:/?think\])|TOOL_RESULTS|\|endofturn|(?:BEGIN|END) FINAL)")
_TAG_START = re.compile(r"<[^\s\d<]")  # Neither `x < 3` nor GSM8K's `<<2*9=18>>` begins a tag.
_COMMENT = re.compile("<!--")
_HTML_TAG = (
    r"</?(?:html|head|body|div|section|main|nav|header|footer|form|table|tr|ul|ol|li|p|h[1-6]|svg)\b[^<>]*>"
)
_HTML_BEFORE, _HTML_AFTER = re.compile(rf"{_HTML_TAG}\s*\Z"), re.compile(rf"\s*{_HTML_TAG}")
_NAMES_COMMENTS = re.compile(r"(?i:\b(?:HTML|XML) comments?\b)[^.\n]*\Z")

_QUOTED = re.compile(r'(?s:```.*?```)|`[^`\n]++`|"(?:[^"\\\n]|\\.){1,300}+"|“[^“”\n]{1,300}+”')
_QUOTES = {"``", '""', "''", "“”", "‘’", "「」", "«»"}
_WORDS_BEFORE = re.compile(r"(?:[^\W\dA-Z][,:]? \(?|\b(?:A|An) |[\u3040-\u9fff])(?:\*\*)?\Z")
_WORDS_AFTER = re.compile(r"(?:\*\*)?(?: [^\W\dA-Z]|[.,;:!?)。，](?!\w)| ?[\u3040-\u9fff]| ?\Z)")
_AS_A_NOUN = re.compile(
    r"(?:\*\*)? (?:is|are|and|or|[Tt]ags?|tokens?|marks?|markers?|means|opens|closes|ends)\b"
)
_INDENTED_EXAMPLE = ":\n\n    "
_NEAR = 80


class Kind(Enum):
    THINKING = auto()  # It opens the reply, or the turn after a tool's result.
    LATER_THINKING = auto()  # It follows some of the reply.
    TOOL_CALL = auto()
    TOOL_RESULT = auto()
    UNCALLED_RESULT = auto()  # It follows no call, so the model wrote it itself.
    QUOTED_RESULT = auto()  # It is in code, quotes or a sentence, so it may be an example.
    END = auto()  # These are the end marks that close the output.
    AFTER_END = auto()  # This is an earlier end mark, with all that follows if it ends the turn.
    COMMENT = auto()
    QUOTED_COMMENT = auto()  # It is part of an HTML page, or of a sentence about comments.


class Aside(NamedTuple):
    """A part of an output that some or all graders do not read."""

    start: int
    end: int
    kind: Kind


def find_asides(output: str, begins_in_thinking: bool | None = None) -> list[Aside]:
    """Return the parts that marks set apart, in order. They may overlap.

    Args:
        output: The model's whole output.
        begins_in_thinking: Whether the prompt opened the thinking. If that is not known, a closing tag
            with no opening one shows that it did.
    """
    if not (begins_in_thinking or _may_have_marks(output)):
        return []
    results = list(_tool_results(_Text(output)))
    # Marks inside a tool's result or inside thinking are not the reply's, so each step blanks what it found.
    text = _Text(blanked(output, results))
    turns = [result.end for result in results if result.kind is Kind.TOOL_RESULT]
    thinking = list(_thinking(text, turns, begins_in_thinking))
    text = _Text(blanked(text.raw, [block for block in thinking if block.kind is Kind.THINKING]))
    last_turn = max((aside.end for aside in (*results, *thinking)), default=0)
    rest = (*_plain_results(text), *_tool_calls(text), *_end_marks(text, last_turn), *_comments(text))
    return sorted([*results, *thinking, *rest], key=lambda aside: aside.start)


def blanked(text: str, asides: list[Aside]) -> str:
    """The text with line breaks in place of these parts, so that no other character moves."""
    pieces, copied = [], 0
    for start, end, _ in asides:
        if end > copied:
            pieces += [text[copied:start], "\n".ljust(end - max(start, copied))]
            copied = end
    return "".join(pieces) + text[copied:]


def has_closing_tag(text: str) -> bool:
    """Whether a tag that closes thinking occurs at all, even as a quotation."""
    return any(tag["closes"] for tag in _THINKING_TAG.finditer(text))


def first_thinking_tag(output: str) -> str | None:
    """Whether the first thinking tag "opens" or "closes", or None if there is no such tag."""
    if not _may_have_marks(output):
        return None
    if _BARE_ANALYSIS.match(output):
        return "opens"
    tag = next(_Text(output).thinking_tags(), None)
    return tag and ("closes" if tag["closes"] else "opens")


def last_thinking_tag(prompt: str) -> re.Match[str] | None:
    """The tag on which a template ended this prompt. Its group `closes` is set if it closes the thinking."""
    tail = prompt[-_NEAR:].rstrip().removesuffix("<|message|>")
    if not tail.endswith((">", "]", "▷", "analysis", "thought")):
        return None
    tag = next((tag for tag in _THINKING_TAG.finditer(tail) if tag.end() == len(tail)), None)
    # "Assistant: <think>" is a template's, but "Explain the tag <think>" is a question.
    is_named = tag and re.search(r"[a-z] \Z", tail[: tag.start()]) and not prompt.endswith("\n")
    return None if is_named else tag


def _may_have_marks(output: str) -> bool:
    """Searching for marks is slow, and most replies hold nothing that could be one."""
    return (
        ("<" in output and bool(_TAG_START.search(output)))
        or "◁" in output
        or ("]" in output and bool(_BRACKETED_MARK.search(output)))
        or ("`" in output and "```output" in output)
        or "\nObservation" in output
        or ("assistant" in output and ("assistantfinal" in output or "assistantanalysis" in output))
        or bool(_BARE_ANALYSIS.match(output))
    )


class _Text:
    """An output, with the tests that tell a mark in use from one that is talked about."""

    def __init__(self, raw: str) -> None:
        self.raw = raw

    @cached_property
    def _quotations(self) -> list[int]:
        """The offsets at which code and quotations start and end, in turn."""
        return [offset for quotation in _QUOTED.finditer(self.raw) for offset in quotation.span()]

    def is_quoted(self, start: int, end: int) -> bool:
        is_set_off = self.is_in_own_quotes(start, end) or self.raw.endswith(_INDENTED_EXAMPLE, 0, start)
        return is_set_off or bisect_right(self._quotations, start) % 2 == 1

    def is_in_own_quotes(self, start: int, end: int) -> bool:
        return self.raw[start - 1 : start] + self.raw[end : end + 1] in _QUOTES

    def follows_words(self, start: int) -> bool:
        return bool(_WORDS_BEFORE.search(self.raw, max(0, start - 8), start))

    def is_in_prose(self, start: int, end: int) -> bool:
        in_a_sentence = self.follows_words(start) and _WORDS_AFTER.match(self.raw, end)
        return bool(in_a_sentence or _AS_A_NOUN.match(self.raw, end))

    def is_talk(self, start: int, end: int) -> bool:
        return self.is_in_prose(start, end) or self.is_quoted(start, end)

    def thinking_tags(self, start: int = 0) -> Iterator[re.Match[str]]:
        """The thinking tags in use. Both tags of "It writes <think>a plan</think> first" are talk."""
        talk_ends = 0
        for tag in _THINKING_TAG.finditer(self.raw, start):
            if tag["closes"]:
                if tag.start() >= talk_ends and not self.is_talk(*tag.span()):
                    yield tag
            elif self.follows_words(tag.start()) or self.is_talk(*tag.span()):
                talk_ends = tag.end() + len(self.raw[tag.end() : tag.end() + _NEAR].partition("\n")[0])
            else:
                yield tag

    def thinking_end(self, start: int) -> int:
        """Where thinking that is open at `start` ends. Thinking is full of stray quotes, so few count."""
        in_prose = None
        for tag in _THINKING_TAG.finditer(self.raw, start):
            if tag["closes"] and not self.is_in_own_quotes(*tag.span()):
                if not self.is_in_prose(*tag.span()):
                    return tag.end()
                in_prose = in_prose or tag
            elif in_prose and not self.follows_words(tag.start()):
                break
        return in_prose.end() if in_prose else len(self.raw)


def _thinking(text: _Text, turns: list[int], begins_in_thinking: bool | None) -> Iterator[Aside]:
    """Each block of thinking. `turns` holds the offsets at which the model goes on after a tool's result."""
    done = 0
    if begins_in_thinking or _BARE_ANALYSIS.match(text.raw):
        done = text.thinking_end(0)
        yield Aside(0, done, Kind.THINKING)
        text = _Text(" " * done + text.raw[done:])
    has_replied = False
    for tag in text.thinking_tags(done):
        if tag.start() < done:
            continue
        turn = turns[index - 1] if (index := bisect_right(turns, tag.start())) else 0
        is_new_turn, start = turn >= done, max(turn, done)
        if tag["closes"]:
            # Only a turn's first closing tag can match one in the prompt. Any other would hide the reply.
            has_replied, done = not is_new_turn or begins_in_thinking is False, tag.end()
        else:
            has_replied = (has_replied and not is_new_turn) or bool(text.raw[start : tag.start()].strip())
            start, done = tag.start(), text.thinking_end(tag.end())
        yield Aside(start, done, Kind.LATER_THINKING if has_replied else Kind.THINKING)


def _tool_results(text: _Text) -> Iterator[Aside]:
    """Each result, with the names of the speakers that the template wrote around it."""
    raw, done = text.raw, 0
    first_call = _CALL_END.search(raw)
    root = _ROOT_ELEMENT.match(raw)
    is_xml = bool(root and root[1] != "information" and raw.rstrip().endswith(f"</{root[1]}>"))
    unclosed: set[str] = set()
    for tag in _RESULT.finditer(raw):
        start, closing = tag.start(), _RESULT_ENDS.get(tag[0], f"</{tag['name']}>")
        if start < done or text.is_in_own_quotes(*tag.span()):
            continue
        is_information = tag["ordinary"] == "information"
        # A policy can write a result for a search that it never made. In XML, this is an ordinary element.
        is_uncalled = is_information and not (first_call and first_call.start() < start)
        if is_uncalled and (_STARTS_WITH_A_TAG.match(raw, tag.end()) or is_xml):
            continue
        if tag["ordinary"] and not is_information and not _CALL_END.search(raw, max(0, start - 16), start):
            continue
        is_talk = text.follows_words(start) or text.is_talk(*tag.span())
        if closing in unclosed or (end := raw.find(closing, start)) < 0:
            unclosed.add(closing)
            if is_talk:
                continue
            end = len(raw)
        if role := _RESULT_ROLE.search(raw, max(done, start - _NEAR), start):
            start = role.start()
        done = min(len(raw), end + len(closing))
        if role := _REPLY_ROLE.match(raw, done):
            done = role.end()
        kind = Kind.QUOTED_RESULT if is_talk else Kind.UNCALLED_RESULT if is_uncalled else Kind.TOOL_RESULT
        yield Aside(start, done, kind)


def _plain_results(text: _Text) -> Iterator[Aside]:
    for result in _PLAIN_RESULT.finditer(text.raw):
        yield Aside(*result.span(str(result.lastgroup)), Kind.QUOTED_RESULT)


def _tool_calls(text: _Text) -> Iterator[Aside]:
    done = 0
    for tag in _CALL.finditer(text.raw):
        if tag.start() >= done and not text.is_talk(*tag.span()):
            end = text.raw.find(f"</{tag[1]}>", tag.end())
            done = len(text.raw) if end < 0 else end + len(tag[0]) + 1
            yield Aside(tag.start(), done, Kind.TOOL_CALL)


def _end_marks(text: _Text, last_turn: int) -> Iterator[Aside]:
    raw, strikes_out = text.raw, "<s>" in text.raw
    end = len(raw.rstrip())
    first_word = len(raw) - len(raw[last_turn:].lstrip())
    for mark in reversed(list(_END_MARK.finditer(raw))):
        # An end mark follows the last word at once, or a full stop or a number. After "is" it is named.
        is_named = text.is_in_prose(*mark.span()) and raw[mark.start() - 1] == " " and mark[0] != "<eoa>"
        if is_named or text.is_quoted(*mark.span()) or (mark[0] == "</s>" and strikes_out):
            continue
        if mark.end() == end:
            end = mark.start()
            while end and raw[end - 1].isspace():
                end -= 1
        else:
            ends_the_turn = mark["token"] and mark.start() > first_word
            yield Aside(mark.start(), len(raw) if ends_the_turn else mark.end(), Kind.AFTER_END)
    if raw[end:].strip():
        yield Aside(end, len(raw), Kind.END)


def _comments(text: _Text) -> Iterator[Aside]:
    raw, last = text.raw, len(text.raw.rstrip())
    comments: list[Aside] = []
    for opening in _COMMENT.finditer(raw):
        if (comments and opening.start() < comments[-1].end) or text.is_quoted(*opening.span()):
            continue
        closing = raw.find("-->", opening.end())
        if closing < 0 and text.is_in_prose(*opening.span()):
            break
        comments.append(Aside(opening.start(), len(raw) if closing < 0 else closing + 3, Kind.COMMENT))
    visible = blanked(raw, comments).strip()
    is_html = bool(re.match(r"<[a-zA-Z!?]", visible)) and visible.endswith(">") and "<answer>" not in visible
    for start, end, kind in comments:
        if any(map(str.isalnum, raw[start:end])):  # An empty comment hides nothing, and may be the answer.
            before = max(0, start - _NEAR), start
            is_talk = (end < last and text.is_in_prose(start, end)) or _NAMES_COMMENTS.search(raw, *before)
            in_html = is_html or (_HTML_BEFORE.search(raw, *before) and _HTML_AFTER.match(raw, end))
            yield Aside(start, end, Kind.QUOTED_COMMENT if in_html or is_talk else kind)
