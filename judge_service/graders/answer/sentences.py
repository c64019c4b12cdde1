"""Split prose into sentences, and find the one value that each states.

A sentence often holds several numbers, as "So 4 shops sold fewer than 50" does. Its grammar and the
question tell the result from the details. The target is never seen.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from judge_service.graders.answer.markers import Span
from judge_service.graders.answer.prose_values import (
    ANYTHING,
    VALUE,
    Value,
    are_listed,
    cited_part,
    has_rival,
    is_asserted,
    is_bound,
    is_change,
    is_denied,
    is_detail,
    key_of,
    unit_end,
    values_in,
)
from judge_service.graders.answer.quantities import CHANGE_AFTER, CHANGE_BEFORE
from judge_service.graders.answer.question import asks_for_signed_change
from judge_service.graders.answer.words import SPACED, count_words, listed, pattern
from judge_service.reading.commitment import RETRACTS, is_supposition, is_unreal

_MAX_PROSE = 4000  # Only so many last characters are read.

SENTENCE_END = re.compile(
    rf"(?<=[{SPACED}]{{3}}|..[\d$*)%°\"])(?<!\bMrs)[.!?]\**\s+"
    rf"|(?<=[\d ][a-z]{{2}}|[\d ].[a-z]|./[a-z]|..[²³])(?<!vs)\.\s+(?=[A-Z])"
    r"|(?:(?<=^\d)|(?<=^\d\d))\.\s*\n\s*|[。！？]\s*|(?<![:：\s])[ \t\r]*+\n\s*|\n\s*(?=[-*•] |\d{1,2}[.)] )"
)
CONCLUDES = re.compile(rf"[\W_]*{pattern('conclusions', 'consequences')}")
# A clause such as ", so there are 36" is read as a sentence of its own.
_BREAK = re.compile(rf"{SENTENCE_END.pattern}|[,;，] ?(?={pattern('consequences')}[^.。\n]{{0,80}}?\d)")
_RESULT = re.compile(
    r"=[ $*\\]*(?:<<[^<>]*>>)?(-?\d+(?:(?:[.,/]|\{,\})\d+)*+)(?! ?(?:[-+*/×^]|\\times) ?[\d$])"
)
_BOLD = re.compile(r"\*\*([^*\n]*[^*\n:：])\*\*(?![:：])|\\(?:textbf|mathbf)\{([^{}:]+)\}")
_ITEM = re.compile(r"[ \t]*(?:[-*•]|\d{1,2}[.)]|#+) (?=\S)|(?=[^\n|]* \| )")
_NOUN = re.compile(r" ([a-z]{3})[a-z]*s\b")
_WORD = re.compile(rf"([{SPACED}]{{3,5}})[{SPACED}]*|([\u4e00-\u9fff])")
_STOP_WORD = re.compile(pattern("question_words"))
_NEGATION = re.compile(pattern("negations"))
_DOUBT = re.compile(pattern("doubts"))
REFUSAL = re.compile(rf"{pattern('refusals')}|\w\w(?:{'|'.join(listed('refusal_endings'))})\b")
_NO_CLAIM = re.compile(rf"{REFUSAL.pattern}|{pattern('disbelief')}|{RETRACTS}|[?？]")
_HEADED = re.compile(
    rf"\W*(?:{pattern('checks', 'remarks')}(?:(?<=[:：])|\**[:：])|{pattern('explanations')})"
)
_REMARK = re.compile(rf"\W*{pattern('remarks', 'explanations')}")
_CHECK = re.compile(rf"\W*(?:(?:[Yy]ou|[Ww]e|I) \w+ )?{pattern('checks')}|```py|def \w+\(")
_REASON = re.compile(rf"{pattern('reasons')}[^,，=]*$")
# "You might think it is 10, but": only what follows is claimed.
_CONCESSION = re.compile(rf"[^\d\n]{{0,40}}{pattern('doubts')}[^\n]{{0,120}}?[,，] ?{pattern('but')}")
_FINISHED = re.compile(r"(?:[.!。！][*)\"_]*|\]|[a-z]{3}\)\Z|[\u2600-\u27bf\U0001f300-\U0001faff])\W{0,3}$")
_MONEY = re.compile(r"-?[$€£¥₺]\(?\d[^$]*\Z")
_TOTAL = re.compile(pattern("totals"))
_COUNTED = re.compile(rf"{pattern('counted')} (\w+)")
_CLAUSE = re.compile(rf"[,;，；](?!\d)|{pattern('and', 'but')}")
_ASKS_FOR_A_NAME = re.compile(rf"\W*(?:\w+ )?{pattern('asks_for_a_name')}")
_NAME = re.compile(rf"{pattern('before_name')} ([A-ZÀ-Þ][{SPACED}]+(?: [A-ZÀ-Þ][{SPACED}]+){{0,3}})(?=\.|!)")


class QuestionWords:
    """What the question says, as far as it helps to read the reply."""

    def __init__(self, text: str) -> None:
        self._text = text[-_MAX_PROSE:]

    def mentions(self, word: str) -> bool:
        return word in self._text.lower()

    def ignores(self, word: str | None) -> bool:
        """Whether there is a question, and this word is not in it."""
        return bool(word and self._text and not self.mentions(word))

    @cached_property
    def numbers(self) -> set[str]:
        """The numbers that it gives. Those of an instruction such as "e.g., 1, 2, 3" are left out."""
        return {key_of(value[0]) for value in VALUE.finditer(re.sub(r"e\.g\..*", "", self._text))}

    @cached_property
    def stems(self) -> set[str]:
        """The stems of the words in the sentence that asks."""
        return _stems(self._asking)

    @cached_property
    def counted(self) -> set[str]:
        """The stem of what is to be counted, such as that of "girls" in "How many girls are there?"."""
        return _stems(noun[1]) if (noun := _COUNTED.search(self._asking)) else set()

    @property
    def asks_for_a_name(self) -> bool:
        return bool(_ASKS_FOR_A_NAME.match(self._asking)) and not self.numbers

    @property
    def asks_for_change(self) -> bool:
        return asks_for_signed_change(self._asking)

    @cached_property
    def _asking(self) -> str:
        asking = self._text[: max(map(self._text.rfind, "?？")) + 1] or self._text
        last_line = asking.rstrip(" \r\n?？.。").rpartition("\n")[2]
        return SENTENCE_END.split(last_line)[-1]


@dataclass(eq=False)
class Sentence:
    """One sentence, and what it states. Values are compared by their keys, which are their digits."""

    index: int
    text: str
    is_last: bool  # Only asides follow it.
    ends_paragraph: bool
    listed: bool  # It is an item of a list, a row of a table or a heading.
    concludes: bool = False  # It begins with a word such as "therefore", or follows such a heading.
    keys: frozenset[str] = frozenset()  # All its values, except those that it denies.
    span: Span | None = None  # The value that it states, if there is exactly one.
    key: str = ""
    subject: str = ""  # The words before that value.
    bold: bool = False
    has_bold_value: bool = False
    asserted: bool = False  # The value follows words such as "is" or "there are".
    calculated: bool = False  # The value is the result of the latest calculation.
    given: bool = False  # The value is in the question too.
    echo: float = 0  # The share of the question's words that the sentence repeats.
    is_aside: bool = False  # It checks or explains an earlier result, or supposes another.

    @property
    def has_value(self) -> bool:
        return bool(self.keys)

    @property
    def calculates(self) -> bool:
        return " | " not in self.text and bool(_RESULT.search(self.text))

    @property
    def names_total(self) -> bool:
        return bool(_TOTAL.search(self.subject))

    @property
    def finished(self) -> bool:
        return bool(_FINISHED.search(self.text))


def read_sentences(reply: str, question: QuestionWords, start: int = 0) -> list[Sentence]:
    """Read the sentences of the reply from the offset `start`."""
    end = len(reply.rstrip())
    is_cut = end - start > _MAX_PROSE
    start = max(start, end - _MAX_PROSE)
    starts = [start, *(stop.end() for stop in _BREAK.finditer(reply, start, end) if stop.end() < end)]
    sentences: list[Sentence] = []
    result, checking = None, False
    for index, (begin, stop) in enumerate(zip(starts, [*starts[1:], end], strict=True)):
        if is_cut and not index:
            continue
        text, item = reply[begin:stop], _ITEM.match(reply, begin, stop)
        ends_paragraph = text[len(text.rstrip()) :].count("\n") > 1
        sentence = Sentence(index, text.rstrip(), stop == end, ends_paragraph, listed=bool(item))
        under_heading = bool(sentences and CONCLUDES.fullmatch(sentences[-1].text.rstrip("*:： ")))
        sentence.concludes = under_heading or bool(CONCLUDES.match(text))
        if "=" in text:
            result = _RESULT.match(reply, begin + _last_equals(text))
        lead_in = item or _CONCESSION.match(reply, begin, stop)
        _read_value(sentence, reply, (lead_in.end() if lead_in else begin, stop), question, result)
        stating = [sentence for sentence in sentences[-9:] if sentence.span]
        has_answered = any(earlier.concludes or earlier.bold or earlier.asserted for earlier in stating)
        # A plain opening or a calculation may be only a step, so only a heading such as "Check:" ends it.
        may_have_answered = any(
            earlier.calculated or not (earlier.index or earlier.given) for earlier in stating
        )
        has_stated = has_answered or (may_have_answered and bool(_HEADED.match(text)))
        is_on_point = any(
            earlier.echo >= max(0.5, sentence.echo) and not earlier.given for earlier in stating[-1:]
        )
        checking = (checking and not sentence.concludes) or (has_stated and bool(_CHECK.match(text)))
        is_settled = (
            any(sentence.bold and not sentence.listed for sentence in sentences[-2:]) and not sentence.bold
        )
        supposes = is_supposition(text) and (is_unreal(text) or is_settled) and (has_answered or is_on_point)
        explains = (has_answered and _REASON.match(text)) or (has_stated and _REMARK.match(text))
        sentence.is_aside = checking or (bool(supposes or explains) and not sentence.concludes)
        sentences.append(sentence)
    if last := next((sentence for sentence in reversed(sentences) if not sentence.is_aside), None):
        last.is_last = True
    return sentences


def _read_value(
    sentence: Sentence, reply: str, span: Span, question: QuestionWords, result: Value | None
) -> None:
    """Fill in the sentence's values, and the one that it states."""
    bold = [match.span(match.lastindex or 0) for match in _BOLD.finditer(reply, *span)]
    values = values_in(reply, span, bold)
    in_bold = [
        value for value in values if any(start <= value.end() and value.start() < end for start, end in bold)
    ]
    if question.stems:
        sentence.echo = len(question.stems & _stems(sentence.text)) / max(2, len(question.stems))
    words = ANYTHING.match(reply, *bold[0]) if len(bold) == 1 else None
    if words and (_is_formula(words) or (not in_bold and _is_bold_answer(sentence, words, values))):
        values = in_bold = [words]
    elif not values and (name := _name_asked_for(sentence, reply, span, question)):
        values, in_bold = [name], [name] if name.span() in bold else []
    sentence.keys, sentence.has_bold_value = frozenset(key_of(value[0]) for value in values), bool(in_bold)
    if not values:
        return
    worked_out = [value for value in values if result and _is_result(value, result)]
    chosen = _only(in_bold) if in_bold else _choose(values, worked_out, span, question)
    if not chosen:
        return
    asserted = is_asserted(chosen) or not reply[span[0] : span[1]].replace(chosen[0], "").strip("*.。 \r\n")
    is_stressed = bool(in_bold) or chosen in worked_out
    # "There are 3 steps to this" counts something that the question does not speak of.
    is_off_topic = len(question.stems) > 1 and not sentence.echo and _counts_another_thing(chosen, question)
    if is_off_topic and not (is_stressed or sentence.concludes):
        return
    if _is_claimed(chosen, values, span, asserted, is_stressed):
        # The words of "fell by 3%" and of "a 3% decrease" give the value its sign.
        change = CHANGE_BEFORE.search(reply, span[0], chosen.start())
        end = unit_end(chosen)
        if not change and (direction := CHANGE_AFTER.match(reply, end)):
            end = direction.end()
        sentence.span, sentence.key = ((change or chosen).start(), end), key_of(chosen[0])
        sentence.subject = reply[span[0] : chosen.start()].strip("* ").lower()
        sentence.bold, sentence.asserted, sentence.calculated = bool(in_bold), asserted, chosen in worked_out
        sentence.given = sentence.key in question.numbers


def _choose(
    values: list[Value], worked_out: list[Value], span: Span, question: QuestionWords
) -> Value | None:
    """Pick the result among a sentence's values, none of which is bold."""
    if any(_MONEY.match(value[0]) for value in values):  # Answers about accounts cite a page or a note.
        values = [value for value in values if not question.ignores(cited_part(value))] or values
    last_equals = values[0].string.rfind("=", *span)
    asserted = [value for value in values if value.start() > last_equals and is_asserted(value)]
    new = [value for value in values if key_of(value[0]) not in question.numbers]
    if last_equals < 0 and len(new) > 1 and (asked_for := _asked_for(new, span, question)):
        return asked_for
    if asserted:
        return _only(asserted) or _only([value for value in asserted if value in new])
    if worked_out or _only(values):
        return (worked_out or values)[-1]
    main = [value for value in new if not is_detail(value)]
    if not main and question.asks_for_change:  # In "from 100 to 103, an increase of 3%" the ends are details.
        main = list(filter(is_change, new))
    # In "So 5 workers finish in 12 days" the subject is no more the result than the detail is.
    is_subject = bool(main) and CONCLUDES.fullmatch(main[0].string[span[0] : main[0].start()].rstrip(" ,"))
    if is_subject and not question.numbers and not all(is_bound(value) for value in values[1:]):
        return None
    return _only(new) or _only(main)


def _asked_for(values: list[Value], span: Span, question: QuestionWords) -> Value | None:
    """Of values in clauses of their own, as in "18 boys and 12 girls", the one that the question is about."""
    reply = values[0].string
    cuts = [span[0], *(match.end() for match in _CLAUSE.finditer(reply, *span)), span[1]]
    clauses = {
        value: (cuts[at - 1], cuts[at]) for value in values for at in [bisect_right(cuts, value.start())]
    }
    if len(set(clauses.values())) < len(values):
        return None
    words = {value: _stems(reply[start:end]) for value, (start, end) in clauses.items()}
    counted = [value for value in values if question.counted & _stems(reply[value.end() : clauses[value][1]])]
    on_point = [value for value in values if question.stems & words[value]]
    if all(map(is_asserted, values)) and len(on_point) == 1:
        return on_point[0]
    # In "She had 20 apples, and 14 are left" both values count apples.
    each_names_its_own = all(_NOUN.match(reply, value.end()) for value in values)
    return counted[0] if len(counted) == 1 and each_names_its_own and not is_detail(counted[0]) else None


def _name_asked_for(sentence: Sentence, reply: str, span: Span, question: QuestionWords) -> Value | None:
    """The name that ends a first sentence in the question's own words: "The capital of Peru is Lima"."""
    if sentence.index or sentence.echo < 0.5 or not question.asks_for_a_name:
        return None
    found = _NAME.search(reply, *span)
    if not found or not _stems(reply[span[0] : found.start()]) <= question.stems:
        found = _BOLD.search(reply, *span)
    name = ANYTHING.match(reply, *found.span(found.lastindex or 0)) if found else None
    return name if name and not is_denied(name) and not question.mentions(name[0].lower()) else None


def _is_formula(bold: Value) -> bool:
    """Whether bold text is one formula, such as `3x² + 2`, and not the numbers in it."""
    is_algebra = re.search(r"\d[a-z]\b|\d[a-z][²³]|[a-z]\^|[√π]", bold[0]) and re.search(
        r"[+^√π]| - ", bold[0]
    )
    return bool(is_algebra) and "=" not in bold[0] and not count_words(bold[0]) and not is_denied(bold)


def _is_claimed(value: Value, values: list[Value], span: Span, asserted: bool, is_stressed: bool) -> bool:
    """Whether the sentence commits to this value, and not to a list, a bound, a guess or a supposition."""
    reply = value.string
    text = reply[span[0] : span[1]]
    if _NO_CLAIM.search(text) or is_bound(value):
        return False
    # "If each box holds 8, he needs 16 / 8 = 2 boxes" and "So she could buy **5**" do state a result.
    if _DOUBT.search(re.sub(r"\bcould\b(?! (?:also )?be)", "", text) if is_stressed else text):
        return False
    if not is_stressed and is_supposition(text) and not re.match(r"\W*Then", text):
        return False
    index = values.index(value)
    neighbours = zip(values[max(0, index - 1) : index + 1], values[max(1, index) : index + 2], strict=False)
    if any(are_listed(one, two) for one, two in neighbours):
        return False
    if has_rival(value, (values[0].end(), span[1])):
        return False
    clause = re.split("[,;，；]", reply[span[0] : value.start()])[-1]
    return asserted or "=" in clause or not _NEGATION.search(clause)


def _is_bold_answer(sentence: Sentence, words: Value, values: list[Value]) -> bool:
    """Whether bold words are what the sentence states, as in "The capital is **Rome**"."""
    if sentence.listed or re.search(r"\d", words[0]):
        return False
    return not is_denied(words) and (is_asserted(words) or (sentence.concludes and not values))


def _counts_another_thing(value: Value, question: QuestionWords) -> bool:
    noun = _NOUN.match(value.string, value.end())
    return bool(noun) and unit_end(value) == value.end() and not question.mentions(noun[1] if noun else "")


def _is_result(value: Value, result: Value) -> bool:
    return value.start() <= result.start(1) < value.end() or key_of(value[0]) == key_of(result[1])


def _only(values: list[Value]) -> Value | None:
    """The last of the values, if they are all the same."""
    return values[-1] if len({key_of(value[0]) for value in values}) == 1 else None


def _last_equals(text: str) -> int:
    """The offset of the last `=`. GSM8K's `<<2*9=18>>` notes hold one of their own, which is skipped."""
    return max(0, re.sub(r"<<[^<>]*>>", lambda note: " " * len(note[0]), text).rfind("="))


def _stems(text: str) -> set[str]:
    words = re.sub(r"(?<=[a-z]{3})s\b", "", _STOP_WORD.sub(" ", text).lower())
    return {latin or han for latin, han in _WORD.findall(words)}
