"""Signs that one text is no paraphrase or translation of another, whatever id they share."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from judge_service.questions.wording import script_of, words

_QUESTION_LABEL = re.compile(r"\b(?:Q|Question|Problem|Soru|问题) ?\d*[:：]")
_SENTENCE_END = re.compile(r"(?<=[.?!:]) |(?<=[。？！：])")
_NUMBER = re.compile(r"\d+(?:[.,]\d+| \d{3}\b)*")
# These words show that a text is English. The other common words are words of other languages too.
_ENGLISH = frozenset(
    words("the what which who where when why how many much does did and with that this from")
)
_COMMON = _ENGLISH | frozenset(words("a an is are was has have do of in on to for by it its s you name"))
_STEM = 4  # Words are compared by their first letters, so that a plural matches its singular.


class Gist(NamedTuple):
    """What another wording of a question would keep of it. `language` is empty where it is not known."""

    numbers: frozenset[str]
    stems: frozenset[str]
    language: str

    @classmethod
    def of(cls, text: str) -> Self:
        found, script = set(words(text)), script_of(text)
        language = script if script != "LATIN" else "English" if found & _ENGLISH else ""
        # Languages differ in their digits and in how they group them, as in 1,000 and 1.000.
        numbers = (
            "".join(str(int(char)) for char in number if char.isdecimal()) for number in _NUMBER.findall(text)
        )
        return cls(frozenset(numbers), frozenset(word[:_STEM] for word in found - _COMMON), language)

    def has_other_numbers(self, other: Self) -> bool:
        """Whether each has a number that the other lacks. A prompt may add some, or spell some out."""
        return bool(self.numbers - other.numbers and other.numbers - self.numbers)

    def has_other_topic(self, other: Self) -> bool:
        """Whether the two are in one language, and yet share no word that says what is asked."""
        return bool(self.language) and self.language == other.language and self.stems.isdisjoint(other.stems)


def gists(texts: Sequence[str]) -> list[Gist]:
    """Each text's gist, leaving out worked examples and the instructions that most of the texts repeat."""
    sentences = {text: _SENTENCE_END.split(_QUESTION_LABEL.split(text)[-1]) for text in texts}
    counts = Counter(sentence for own in sentences.values() for sentence in set(own))
    most = max(1, len(sentences) / 2)
    return [
        Gist.of(" ".join(sentence for sentence in sentences[text] if counts[sentence] <= most))
        for text in texts
    ]
