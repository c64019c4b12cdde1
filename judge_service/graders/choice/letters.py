"""Read the option letters at one offset, as in "(B)", "b)", "AC" or "A) Ankara ve D) Sinop"."""

import re
from typing import NamedTuple

from judge_service.graders.choice.folded_reply import WINDOW, FoldedReply
from judge_service.graders.choice.option_texts import end_of_own_text

# A letter or digit of a script that spaces its words.
ALPHANUMERIC = r"[^\W\u0e00-\u0e7f\u2e80-\ud7ff]"

# Perhaps a word such as "şıkkı", which follows the letter that it names.
NOUN = " ?(?:{noun_after} ?)?"
# Words after a letter that say "it is", as in "B şıkkıdır".
PREDICATE = "(?: ?{noun_after})?? ?{copula_after}"

_LETTER = re.compile(
    rf"(?P<open>[(\[<'] {{0,24}}+){{0,2}}(?P<run>[A-Z]{{1,26}}+|[a-z])(?!{ALPHANUMERIC})"
    r"(?P<close> {0,24}+[)\]>]|(?(open)'(?!\w)|(?!))){0,2}"
)
_LAST = re.compile(r"[ .。]{0,24}+\s{0,24}+\Z")
_FORMULA = re.compile(r" {0,24}+(?:[=^×]|[<>+/] *\d)|[-+/]\w|\.[a-zA-Z]\.|'(?:m|ll|ve|d|s|)(?!\w)|\((?=\w\))")
_NO_FORMULA = r"[/+][a-z]\b|{copula_after}"
_LABEL_END = re.compile(r" {0,24}+[.:、,\-–—]?")
_CLOSED = re.compile(r" {0,24}+(?:[^\w\s]|[\n\u2e80-\ud7ff]|\Z)")
_LINE_ENDS = re.compile(r"[ .。;)\]%°]{0,24}+(?:\n|\Z)")
_BULLET = re.compile(r"[ #>•+|\-–]*+(?:\d{1,2}[.)] +)?(?:[✓✔✅✗✘❌] *)?")
_NEXT_LINE = re.compile(r"[ .。;,]{0,24}+\n[ •\-]{0,24}+")
_ACCENTED = re.compile("[ß-öø-ž]")
_PART = re.compile(r"(?<![\w(])\(?[b-d]\)")
_JOINT = r"(?: ?{noun_after})? ?(?:[,;] ?)?(?:(?P<or>{or})|(?P<and>{and}))? ?(?:{noun_before} ?)?"
_AFTER_A_LETTER = (
    r" ?(?:{after_letter}|{because}|{noun_after}|{copula_after}|{is_answer}|{denied}|{and}|{or}"
    r"|[^a-z\s]|[a-z]\b)"
)
_AFTER_A_LIST = r"(?:[^\w\s]|\n|\Z|{because}|{copula_after}|{is_answer}|(?:{copula} ?)?{right})"


class Letters(NamedTuple):
    """Letters as written. `end` is past their brackets and their options' texts."""

    letters: str
    start: int
    end: int
    bracketed: bool = False
    with_text: bool = False
    undecided: bool = False  # "A or B"


def letters_at(reply: FoldedReply, offset: int) -> Letters | None:
    """Return the letter, or the list of letters, that starts at `offset`."""
    first = _one_at(reply, offset)
    if not first or _LAST.match(reply.text, first.end):
        return first
    whole = first
    while len(whole.letters) < len(reply.options.letters) and (longer := _extended(reply, whole)):
        whole = longer
    # In "The answer is B, A is wrong" the second letter begins a new clause.
    new_clause = whole is not first and reply.after(first.end, " ?[,;]") and not whole.undecided
    # In "It can't be D; option B is right" the denial ends with its clause, unlike in "not A, B or C".
    if new_clause and len(whole.letters) == 2 and reply.before(offset, "{not_before} ?(?:{noun_before})?"):
        return first
    if not new_clause or reply.before(offset, "{therefore},? ?{noun_before}?") or _ends_a_list(reply, whole):
        return whole
    return first if reply.text[reply.sentence_start(offset) : offset].strip() else whole


def is_closed(reply: FoldedReply, found: Letters) -> bool:
    """Whether punctuation, brackets or the option's text show that these are letters and not a word."""
    return found.bracketed or found.with_text or bool(_CLOSED.match(reply.text, found.end))


def begins_line(reply: FoldedReply, offset: int) -> bool:
    """Whether only a bullet or a word such as "Option" comes before `offset` on its line."""
    bullet = _BULLET.match(reply.text, reply.line_start(offset), offset)
    return bool(bullet and reply.words["(?:{noun_before} ?)?"].fullmatch(reply.low, bullet.end(), offset))


def fills_line(reply: FoldedReply, found: Letters) -> bool:
    """Whether nothing follows on the line, beyond the option's text."""
    return bool(_LINE_ENDS.match(reply.text, found.end))


def _one_at(reply: FoldedReply, offset: int) -> Letters | None:
    if not (match := _LETTER.match(reply.text, offset)):
        return None
    run, end, bracketed = match["run"], match.end(), bool(match["close"])
    letters = run.upper()
    if len(run) > 1 and _is_a_word(reply, run):
        return None
    if _LAST.match(reply.text, end):
        return Letters(letters, offset, end, bracketed)
    label = _LABEL_END.match(reply.text, end)
    if label and len(run) == 1 and (text_end := end_of_own_text(reply, letters, label.end())):
        return Letters(letters, offset, text_end, bracketed, with_text=True)
    if not bracketed and _FORMULA.match(reply.text, end) and not reply.after(end, _NO_FORMULA):
        return None
    found = Letters(letters, offset, end, bracketed)
    return found if run.isupper() or _is_lower_case_label(reply, found) else None


def _is_a_word(reply: FoldedReply, run: str) -> bool:
    """Whether a run of capitals is a word: "DNA" has a letter that is no option's, "BAD" is out of order."""
    in_order = reply.options.several or list(run) == sorted(run)
    return not (in_order and len(set(run) & set(reply.options.letters)) == len(run))


def _is_lower_case_label(reply: FoldedReply, found: Letters) -> bool:
    """Whether a small letter names an option, and is not the article "a" or part (a) of a question."""
    if fills_line(reply, found) or reply.after(found.end, r" ?(?:{noun_after}|{copula_after}|{or} [a-z]\b)"):
        return True
    labelled = found.bracketed or reply.after(found.end, r" ?[.,]\s| ?</")
    return bool(labelled) and not (
        found.letters == "A" and _PART.search(reply.text, found.end, found.end + WINDOW)
    )


def _extended(reply: FoldedReply, found: Letters) -> Letters | None:
    """Add the next letter of a list to `found`, or return None if none follows."""
    following = _on_next_line(reply, found) or _after_joint(reply, found)
    if not following or not set(following.letters) <= set(reply.options.letters) - set(found.letters):
        return None
    undecided = found.undecided or following.undecided
    return following._replace(
        letters=found.letters + following.letters, start=found.start, undecided=undecided
    )


def _on_next_line(reply: FoldedReply, found: Letters) -> Letters | None:
    line = _NEXT_LINE.match(reply.text, found.end)
    following = _one_at(reply, line.end()) if line else None
    if following and following.with_text == found.with_text and following.letters > found.letters[-1]:
        return following if fills_line(reply, following) else None
    return None


def _after_joint(reply: FoldedReply, found: Letters) -> Letters | None:
    joint = None if reply.after(found.end, PREDICATE) else reply.after(found.end, _JOINT)
    following = _one_at(reply, joint.end()) if joint else None
    if not joint or not following or not is_letter(reply, following):
        return None
    if _is_lower(reply, following) and not _is_lower(reply, found):
        return None
    # With only a space between, as in "B) C vitamini", both must be written alike.
    if not joint[0].strip() and (
        following.bracketed != found.bracketed or reply.after(following.end, r" \w\w")
    ):
        return None
    return following._replace(undecided=bool(joint["or"]))


def _is_lower(reply: FoldedReply, found: Letters) -> bool:
    return reply.text[found.start : found.start + 3].strip("([<' ")[:1].islower()


def is_letter(reply: FoldedReply, found: Letters) -> bool:
    """Whether this names an option, and is not a word as in "A whale is a mammal" or "I cannot tell"."""
    if is_closed(reply, found) or not reply.words["{word_letter}"].fullmatch(found.letters.lower()):
        return True
    marked_up = reply.text.startswith("  ", found.end)
    english = not _ACCENTED.search(reply.text, found.end, reply.sentence_end(found.end))
    return marked_up or not english or bool(reply.after(found.end, _AFTER_A_LETTER))


def _ends_a_list(reply: FoldedReply, found: Letters) -> bool:
    if reply.after(found.end, NOUN + "{denied}"):
        return False
    if found.letters == reply.options.offered and not reply.within(
        reply.sentence(found.end, found.end), "{wrong}"
    ):
        return True  # An echoed instruction: "Answer A, B, C or D".
    return found.with_text or reply.options.several or bool(reply.after(found.end, NOUN + _AFTER_A_LIST))
