"""Set aside what is not a reply's substance, before the choice or the answer grader reads it.

That is a JSON reply's other fields, HTML, LaTeX wrappers, greetings, closing courtesies,
disclaimers, and answers that the reply names only to reject them. They are overwritten and not removed,
so a span in what is left is a span in the output.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from judge_service.reading.reply import Passage, Reply, reply_of
from judge_service.reading.sentences import WINDOW, sentence_end, sentence_start
from judge_service.reading.words import any_word, reply_words

_CLUES = reply_words("clues")
_MAX_DISCLAIMERS = 20

_WORD_END = "(?!(?<=[a-zA-Z])[a-zA-Z])"
_GREETING = re.compile(rf"(?:\s*+{any_word('greetings')}[!.,！。，]++){{1,3}}(?=\s*+\S)")
_COURTESY = re.compile(rf"[.!?\n,;—。！？，；][^\w\n]{{0,6}}?(?P<words>{any_word('courtesies')}){_WORD_END}")
_DISCLAIMER = re.compile(
    rf"(?P<notice>{any_word('notices')}[* ]*+[:：\n][\s*]*+.*)"
    rf"|(?P<field>\b{any_word('side_fields')}[* ]*+[:：][* ]*+%?\w+(?:[./]\d+)? ?%?[*)）\]]*)"
    rf"|{any_word('disclaimers')}"
)
_ANSWER = any_word("answer")
_RESUMES = re.compile(
    rf"[,;，； ](?={any_word('but')}{_WORD_END})"
    rf"|[,;:，；：—-](?=[^,;:，]{{0,20}}{_ANSWER}(?: is| would|[:：是为]))"
)
_MAY_ANSWER = re.compile(rf"{_ANSWER}|\d|\\boxed|(?<![a-zA-Z])(?:[B-HJ](?![a-zA-Z])|A[),，])")
_CLAUSE_BREAK = re.compile(rf"[,;，；] ?{any_word('but')}{_WORD_END}|[;；—]| [-–] | ?[(（](?=\w\w)")

# "I doubt that it is C", or "You said it is C" before a rejection. The claim must follow the frame at once.
_FRAMED_CLAIM = re.compile(
    rf"(?:(?P<disbelief>{any_word('disbelief')})|{any_word('reports')})[ ,:*\"]*+"
    rf"(?:{any_word('claims')}|(?=\(?[A-J](?![a-zA-Z])|[-$]*\d))(?P<claimed>"
    rf"(?:(?! {any_word('but', 'reasons')}{_WORD_END})[^,;!?\n—，；。！？.]|[.,]\d){{0,60}}+)"
)
_CLAIM = re.compile(rf"{any_word('claims')}[ *($]*+(?P<value>[A-J]|-?\d+(?:[.,/]\d+)*+)[*)$]*+\.(?!\d)")
_FRAME_CLUES = reply_words("frame_clues")
_REJECTION = re.compile(
    rf"[\s,;.!—，；。*\"]*+(?:(?:{any_word('but')}{_WORD_END}[ ,，]*)?{any_word('rejections')}[.,:;!，。]?"
    rf"|{any_word('but')}{_WORD_END}[ ,，]*+(?={any_word('corrections')}))"
)

_OPENS_REPLY = "<|START_RESPONSE|>"
_ANSWER_TAGS = (("[ANSWER]", "[/ANSWER]"), ("<answer>", "</answer>"))

_JSON_START = re.compile(r'\{\s*+"[^"\n]{1,60}"\s*+:')
_JSON_TOKEN = re.compile(r'(?s)"(?P<text>(?:[^"\\]|\\.)*+)(?:"(?P<key>\s*+:)?|\\?\Z)|[{}\[\],]')
_ANSWER_KEY, _RESULT_KEY, _REASONING_KEY = (
    re.compile(any_word(key)) for key in ("answer", "result", "reasoning")
)

_HTML = re.compile(
    r"(?i)(?<!`)<(?P<closes>/)?(?:(?P<bold>b|strong|mark)|(?P<block>p|div|br|hr|h[1-6]|ul|ol|li|pre|html|body)"
    r"""|i|u|em|span|code|font|center|small)(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'|\w+))*+\s?/?>(?P<colon>:)?"""
)
_TAG_AS_ANSWER = re.compile(r"(?:^|(?<=: )|(?<=is ))<[^<>]+>\.?(?:\n\n|\s*\Z)")
_ENTITIES = {"&nbsp;": " ", "&lt;": "<", "&gt;": ">", "&amp;": "&"}
_LATEX_DISPLAY = re.compile(r"\\(?:begin|end)\{(?:align|equation|gather|center|document)\*?\}")
_LATEX_LABEL = re.compile(
    rf"(\\(?:text(?:bf|it|rm)?|math(?:bf|rm)|mbox) ?\{{)((?:[^{{}}]{{0,20}} )?{_ANSWER}[^{{}}]{{0,80}})\}}"
)


class _Field(NamedTuple):
    key: re.Match[str]
    end: int  # The offset of the comma or brace after the value.


def substance_of(output: Reply | str) -> Passage:
    """Return the part of an output that may hold its answer, with all else in it blanked out."""
    reply, start = reply_of(output).final
    text = _without_template_tags(reply)
    if "{" in text:
        text = _without_other_fields(text)
        if "\\" in text:
            text = _LATEX_DISPLAY.sub(lambda wrapper: " " * len(wrapper[0]), text)
            text = _LATEX_LABEL.sub(lambda label: f"{' ' * len(label[1])}{label[2]} ", text)
    if "<" in text or "&" in text:
        text = _without_html(text)
    text = _without_rejected_claims(_without_courtesies(_without_disclaimers(text)))
    if text == reply:
        return Passage(text, start)
    return Passage(text.strip(), start + len(text) - len(text.lstrip()))


def _without_template_tags(text: str) -> str:
    """Blank a template's opening token, and a last tag that closes one which the prompt opened."""
    if text.startswith(_OPENS_REPLY):
        text = text[len(_OPENS_REPLY) :].rjust(len(text))
    for opening, closing in _ANSWER_TAGS:
        if (said := text.rstrip(". \r\n")).endswith(closing) and opening not in text:
            return said.removesuffix(closing).ljust(len(text))
    return text


def _blank(text: str, start: int, end: int) -> str:
    """Blank a span. What stands before it was not cut off, so it gets a full stop if it has none."""
    before = len(text[:start].rstrip(" \t\r\n"))
    if before and (text[before - 1].isalnum() or text[before - 1] in "%°") and not text[end:].strip():
        return text[:before] + ".".ljust(len(text) - before)
    return text[:start] + " " * (end - start) + text[end:]


def _remark_end(text: str, offset: int) -> int:
    """A remark runs to its sentence's end, unless the sentence goes on with "but" or with the answer."""
    end = sentence_end(text, offset)
    resumes = _RESUMES.search(text, offset, end)
    return resumes.end() if resumes else end


def _without_courtesies(text: str) -> str:
    if greeting := _GREETING.match(text):
        text = _blank(text, 0, greeting.end())
    courtesies = list(_COURTESY.finditer(text, max(0, len(text) - WINDOW)))
    for courtesy in reversed(courtesies):
        start, end = courtesy.start(), _remark_end(text, courtesy.end())
        before = text[:start].rstrip("\r\n *")
        if not before or before.endswith((":", "：")):
            continue  # These words are the answer itself.
        if not any(map(str.isalnum, text[end:])):
            end = len(text)  # An emoji may follow.
        if text[start] in ".!?。！？\n":
            # Keep the markup that closes the sentence before, as in "**It is 4.** Good luck!".
            start += len(courtesy[0].split(maxsplit=1)[0]) if re.match(r".[*$\"')]+\s", courtesy[0]) else 1
        text = _blank(text, start, end)
    return text


def _without_disclaimers(text: str) -> str:
    lowered = text.lower()
    if not any(clue in lowered for clue in _CLUES):
        return text
    for found in reversed(list(_DISCLAIMER.finditer(text))[-_MAX_DISCLAIMERS:]):
        start, end = found.span()
        if found["field"]:
            start = len(text[:start].rstrip(" *(（[,;|"))
            if text[:start].rstrip().endswith((":", "：")) or not (text[:start] + text[end:]).strip(" .\n"):
                continue  # This field is the answer itself.
        else:
            end = end if found["notice"] else _remark_end(text, end)
            start = sentence_start(text, start)
            # In "It is B, but I am not a doctor" the first clause stays.
            start = max(
                (pause.start() for pause in _CLAUSE_BREAK.finditer(text, start, found.start())), default=start
            )
            if _MAY_ANSWER.search(text, start, found.start()):
                start = max(text.rfind(",", start, found.start()), text.rfind("，", start, found.start()))
        if start >= 0:
            text = _blank(text, start, end)
    return text


def _without_rejected_claims(text: str) -> str:
    """Turn "I doubt that it is B" into "not B", and blank another's answer that the reply then rejects."""
    lowered = text.lower()
    if not any(clue in lowered for clue in _FRAME_CLUES):
        return text
    for claim in list(_FRAMED_CLAIM.finditer(text))[-_MAX_DISCLAIMERS:]:
        if claim["disbelief"]:
            # It also takes back the reply's own earlier claim of that value.
            for earlier in _CLAIM.finditer(text, max(0, claim.start() - WINDOW), claim.start()):
                if earlier["value"] == claim["claimed"].strip(" *()$"):
                    text = _overwrite(text, *earlier.span())
            text = _overwrite(text, claim.start(), claim.start("claimed"), "not ")
        elif rejection := _REJECTION.match(text, claim.end()):
            text = _overwrite(text, claim.start(), rejection.end())
    return text


def _overwrite(text: str, start: int, end: int, words: str = "") -> str:
    return text[:start] + words.rjust(end - start) + text[end:]


def _without_html(text: str) -> str:
    """Rewrite HTML as Markdown of the same length, since bold type and line breaks matter to the readers."""
    for entity, character in _ENTITIES.items():
        text = text.replace(entity, character.rjust(len(entity)))
    # Without a closing tag, <b> is more likely the answer to a question on HTML, or part of a<b>c.
    has_closing_tag = "</" in text

    def rewrite(tag: re.Match[str]) -> str:
        colon, name = tag["colon"] or "", (tag["block"] or "").lower()
        is_break = name == "br" and not _TAG_AS_ANSWER.match(text, tag.start())
        if not (has_closing_tag or is_break):
            return tag[0]
        if tag["bold"]:
            return f"{colon}**".ljust(len(tag[0])) if tag["closes"] else f"**{colon}".rjust(len(tag[0]))
        if name == "li" and not tag["closes"]:
            return "\n-".ljust(len(tag[0]))
        return (colon + "\n" * (2 if name == "p" and not colon else bool(name))).ljust(len(tag[0]))

    return _HTML.sub(rewrite, text)


def _without_other_fields(text: str) -> str:
    """Keep only the answer of each JSON object that has one."""
    pieces, copied, searched = [], 0, 0
    while opening := _JSON_START.search(text, searched):
        fields = list(_json_fields(text, opening.start()))
        searched = fields[-1].end if fields else opening.end()
        if not (answers := _answer_fields(fields)):
            continue
        pieces.append(text[copied : opening.start() + 1])
        copied = opening.start() + 1
        for key, end in answers:
            # The readers know "answer" as a label, and need not know "finalAnswer" or "result".
            label = '"answer":' if len(key[0]) >= len('"answer":') else key[0]
            pieces += [label.rjust(key.end() - copied), text[key.end() : end + 1]]
            copied = end + 1
        pieces.append("}".rjust(searched + 1 - copied) if copied <= searched else "")
        copied = searched + 1
    return ("".join(pieces) + text[copied:])[: len(text)]


def _json_fields(text: str, start: int) -> Iterator[_Field]:
    """The fields of the object at `start`. A JSON parser would refuse the raw LaTeX that models write."""
    key, depth = None, 0
    for token in _JSON_TOKEN.finditer(text, start):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if key and (depth == 0 or (depth == 1 and token[0] == ",")):
            yield _Field(key, token.start())
            key = None
        if depth == 0:
            return
        if depth == 1 and token["key"]:
            key = token
    if key:
        yield _Field(key, len(text))


def _answer_fields(fields: list[_Field]) -> list[_Field]:
    def named(pattern: re.Pattern[str]) -> list[_Field]:
        return [field for field in fields if pattern.fullmatch(field.key["text"])]

    answers = named(_ANSWER_KEY) or (named(_RESULT_KEY) if named(_REASONING_KEY) else [])
    return [field for field in answers if "final" in field.key["text"].lower()] or answers
