"""Read the option letters that stand at one place, as in "(B)", "b)", "AC" or "A) Ankara ve D) Sinop"."""

import re
from typing import NamedTuple

from judge_service.extract.choice.reply import REACH, Reply
from judge_service.extract.choice.texts import end_of_own_text

# A letter or digit of a script that spaces its words.
ALPHANUMERIC = r"[^\W\u0e00-\u0e7f\u2e80-\ud7ff]"

_LETTER = re.compile(
    rf"(?P<open>[(\[<'] {{0,24}}+){{0,2}}(?P<run>[A-Z]{{1,26}}+|[a-z])(?!{ALPHANUMERIC})"
    r"(?P<close> {0,24}+[)\]>]|(?(open)'(?!\w)|(?!))){0,2}"
)
_LAST = re.compile(r"[ .。]{0,24}+\s{0,24}+\Z")
_FORMULA = re.compile(r" {0,24}+(?:[=^×]|[<>+/] *\d)|[-+/]\w|\.[a-zA-Z]\.|'(?:m|ll|ve|d|s|)(?!\w)|\((?=\w\))")
_LABEL_END = re.compile(r" {0,24}+[.:、,\-–—]?")
_CLOSED = re.compile(r" {0,24}+(?:[^\w\s]|[\n\u2e80-\ud7ff]|\Z)")
_LINE_ENDS = re.compile(r"[ .。;)\]%°]{0,24}+(?:\n|\Z)")
_BULLET = re.compile(r"[ #>•+|\-–]*+(?:\d{1,2}[.)] +)?(?:[✓✔✅✗✘❌] *)?")
_NEXT_LINE = re.compile(r"[ .。;,]{0,24}+\n[ •\-]{0,24}+")
_PART = re.compile(r"(?<![\w(])\(?[b-d]\)")
_JOINT = r" ?(?:[,;] ?)?(?:(?P<or>{or})|(?P<and>{and}))? ?(?:{noun_before} ?)?"


class Letters(NamedTuple):
    """Letters as written. `end` is past their brackets and their options' texts."""

    letters: str
    start: int
    end: int
    bracketed: bool = False
    with_text: bool = False
    undecided: bool = False  # "A or B"


def letters_at(reply: Reply, place: int) -> Letters | None:
    first = _one_at(reply, place)
    if not first or _LAST.match(reply.text, first.end):
        return first
    whole = first
    while len(whole.letters) < len(reply.options.letters) and (longer := _extended(reply, whole)):
        whole = longer
    # In "B, A is wrong" the second letter begins a new clause.
    new_clause = whole is not first and reply.after(first.end, " ?[,;]") and not whole.undecided
    return first if new_clause and not _ends_a_list(reply, whole) else whole


def is_closed(reply: Reply, found: Letters) -> bool:
    """Whether punctuation, brackets or the option's text show that these are letters and not a word."""
    return found.bracketed or found.with_text or bool(_CLOSED.match(reply.text, found.end))


def begins_line(reply: Reply, place: int) -> bool:
    """Whether only a bullet or a word such as "Option" comes before `place` on its line."""
    bullet = _BULLET.match(reply.text, reply.line_start(place), place)
    return bool(bullet and reply.words["(?:{noun_before} ?)?"].fullmatch(reply.low, bullet.end(), place))


def fills_line(reply: Reply, found: Letters) -> bool:
    """Whether nothing follows on the line, beyond the option's text."""
    return bool(_LINE_ENDS.match(reply.text, found.end))


def _one_at(reply: Reply, place: int) -> Letters | None:
    if not (match := _LETTER.match(reply.text, place)):
        return None
    run, end, bracketed = match["run"], match.end(), bool(match["close"])
    letters = run.upper()
    if len(run) > 1 and _is_a_word(reply, run):
        return None
    if _LAST.match(reply.text, end):
        return Letters(letters, place, end, bracketed)
    label = _LABEL_END.match(reply.text, end)
    if label and len(run) == 1 and (text_end := end_of_own_text(reply, letters, label.end())):
        return Letters(letters, place, text_end, bracketed, with_text=True)
    if not bracketed and _FORMULA.match(reply.text, end) and not reply.after(end, r"[/+][a-z]\b"):
        return None
    found = Letters(letters, place, end, bracketed)
    return found if run.isupper() or _is_lower_case_label(reply, found) else None


def _is_a_word(reply: Reply, run: str) -> bool:
    """Unlike "AC", "DNA" has a letter that is no option's, and "BAD" is out of order."""
    in_order = reply.options.several or list(run) == sorted(run)
    return not (in_order and len(set(run) & set(reply.options.letters)) == len(run))


def _is_lower_case_label(reply: Reply, found: Letters) -> bool:
    """Unlike the article "a", or part (a) of a question that has a part (b)."""
    if fills_line(reply, found) or reply.after(found.end, r" ?(?:{noun_after}|{copula_after}|{or} [a-z]\b)"):
        return True
    labelled = found.bracketed or reply.after(found.end, r" ?[.,]\s| ?</")
    return bool(labelled) and not (
        found.letters == "A" and _PART.search(reply.text, found.end, found.end + REACH)
    )


def _extended(reply: Reply, found: Letters) -> Letters | None:
    """With the next letter of a list, if one follows."""
    if line := _NEXT_LINE.match(reply.text, found.end):
        joint, following = None, _one_at(reply, line.end())
        listed = following and following.with_text == found.with_text and fills_line(reply, following)
        if not (following and listed and following.letters > found.letters[-1]):
            return None
    else:
        joint = reply.after(found.end, "(?: ?{noun_after})?" + _JOINT)
        following = _one_at(reply, joint.end()) if joint else None
        if not joint or not following or following.letters in found.letters:
            return None
        if reply.text[following.start].islower() and reply.text[found.start].isupper():
            return None
        if not (set(following.letters) <= set(reply.options.letters) and is_letter(reply, following)):
            return None
    undecided = found.undecided or bool(joint and joint["or"])
    return following._replace(
        letters=found.letters + following.letters, start=found.start, undecided=undecided
    )


def is_letter(reply: Reply, found: Letters) -> bool:
    """Unlike the first word of "A whale is a mammal" or "I cannot tell"."""
    if is_closed(reply, found) or not reply.words["{word_letter}"].fullmatch(found.letters.lower()):
        return True
    follows = r" ?(?:{after_letter}|{because}|{noun_after}|{copula_after}|{is_answer}|{denied}|{and}|{or}|[^a-z\s]|[a-z]\b)"
    return bool(reply.after(found.end, follows)) or reply.text.startswith("  ", found.end)


def _ends_a_list(reply: Reply, found: Letters) -> bool:
    if reply.after(found.end, " ?(?:{noun_after} ?)?{denied}"):
        return False
    follows = r" ?(?:{noun_after} ?)?(?:[^\w\s]|\n|\Z|{copula_after}|{is_answer}|(?:{copula} ?)?{right})"
    return (
        found.with_text
        or bool(reply.after(found.end, follows))
        or len(found.letters) > 2
        or reply.options.several
    )
