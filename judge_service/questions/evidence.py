"""Whether rows that share an id ask one question, by the evidence of all such rows together.

One row proves little: a question may be paraphrased, translated or set in a prompt, and two questions may
have one target by chance. Over a whole file, those cases look very different.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from math import log
from typing import Any, Literal, NamedTuple

from judge_service.errors import InputError
from judge_service.questions.rewording import gists
from judge_service.questions.wording import (
    SURE_SUBJECT,
    QuestionIndex,
    Wording,
    script_of,
    target_kind,
    words,
)

# What the user says makes two rows one question, where the evidence is not to decide.
MatchBy = Literal["id", "question"]

# The evidence of this many rows is enough, and bounds the time and the memory for a large file.
MAX_WEIGHED = 2000
FEW = 0.1  # Up to this share of the rows may be exceptions, such as corrected targets.
BY_CHANCE = 0.05  # Targets that agree are evidence if they would do so by chance less often than this.
WHICH_IS_IT = (
    "give {match_by=id} if each id is one question in other words, "
    "or {match_by=question} if they are different questions"
)

_COUNTER = re.compile(
    r"(?:(?:q|question|problem|id|idx|item|sample|example|doc|row|test|train|dev|val|validation)[-_ /]?)?"
    r"(\d{1,6})",
    re.IGNORECASE,
)
_ALIKE = 0.2  # Two wordings of one question share at least this much of the shorter one's rare words.
_MAX_TEXTS_OF_A_WORD = 20


class UnclearIdsError(InputError):
    """The rows do not bear their ids out, and the user must say which rows belong together."""


class SharedId(NamedTuple):
    """Two rows with one id. `key` stands for the first row's question in the index."""

    id: Any
    key: Hashable
    first: Wording
    other: Wording

    def describe(self) -> str:
        """Show how the two differ, for a message."""
        first, other = self.first, self.other
        if first.text and other.text and first.text != other.text:
            ours, theirs = _excerpts(first.text, other.text)
            return f'id {_printable(self.id)} asks both "{ours}" and "{theirs}"'
        if first.target != other.target:
            targets = f'"{_printable(first.target)}" and "{_printable(other.target)}"'
            return f"id {_printable(self.id)} has both the targets {targets}"
        return f"id {_printable(self.id)} comes with different options, images or subjects"


class Finding(NamedTuple):
    """What the evidence shows.

    Attributes:
        verdict: `same` and `different` are shown by the rows. `presumed` means that nothing speaks against
            ids that were given on purpose, and `unsettled` that the user must say.
        example: An id that shows it, unless no two rows differ.
        subject: The field with whose values the ids start again, if there is one.
    """

    verdict: Literal["same", "presumed", "different", "unsettled"]
    example: SharedId | None = None
    subject: str | None = None

    def refusal(self, problem: str) -> UnclearIdsError:
        shown = f"{problem}: {self.example.describe()}" if self.example else problem
        return UnclearIdsError(shown, WHICH_IS_IT)


class Evidence:
    """Weighs the rows that share ids.

    Args:
        shared: Each id's first row, with another row of that id.
        index: The questions of the first rows.
        setting: Whether the two rows are from one `file`, from two `runs`, or from a `dataset` and the
            outputs that the user says belong to it.

    Attributes:
        differing: The pairs that do not plainly ask one question, up to `MAX_WEIGHED`.
    """

    def __init__(
        self,
        shared: Iterable[SharedId],
        index: QuestionIndex[Any],
        setting: Literal["file", "runs", "dataset"],
    ) -> None:
        self._index, self._setting = index, setting
        self.differing: list[SharedId] = []
        self._pairs = self._differing = 0
        for pair in shared:
            self._pairs += 1
            if self.differs(pair):
                self._differing += 1
                if len(self.differing) < MAX_WEIGHED:
                    self.differing.append(pair)

    @property
    def most_agree(self) -> bool:
        """Whether most ids plainly have one question."""
        return 2 * self._differing < self._pairs

    def differs(self, pair: SharedId) -> bool:
        """Whether anything suggests that the two rows ask different questions."""
        first, other = pair.first, pair.other
        if not _asks_alike(pair):
            return True
        # "What is 1 + 1" is in "What is 1 + 1 + 1", which may be a question of its own.
        if (
            first.text
            and first.text.casefold() != other.text.casefold()
            and self._index.with_text(other.text)
        ):
            return True
        if self._setting == "file":
            return first.has_other_target(other) or bool(not first.text and first.other_subjects(other))
        # Between files, a question that its text identifies may have had its target corrected.
        return first.has_other_target(other) and not (
            other.text and len(self._index.with_text(first.text)) == 1
        )

    def is_unrelated(self, pair: SharedId) -> bool:
        """Whether nothing but the id links two texts: no label, no target and hardly a rare word."""
        first, other = pair.first, pair.other
        if first.has_text_of(other) or _is_variant(pair) or (first.target and first.target == other.target):
            return False
        ours, theirs = self._index.rare_words(first.text), self._index.rare_words(other.text)
        return len(ours & theirs) < _ALIKE * min(len(ours), len(theirs))

    def exceptions(self) -> list[SharedId]:
        """The pairs whose targets show two questions, where most ids are sound."""
        return self._without_translated(
            [pair for pair in self.differing if pair.first.has_other_target(pair.other)]
        )

    def weigh(self, ids_restart: bool = True) -> Finding:
        """Decide by the strongest evidence that there is.

        Args:
            ids_restart: False if each id's rows stand together, so that no numbering starts again.
        """
        if not (pairs := self.differing):
            return Finding("same")
        by_subjects, by_targets = self._by_subjects(), self._by_targets()
        if by_subjects and by_targets and by_targets.verdict == "same":
            is_sure = ids_restart and SURE_SUBJECT.fullmatch((by_subjects.subject or "").lower())
            by_subjects = by_subjects if is_sure and not self._only_labels(by_subjects.subject) else None
        if finding := by_subjects or self._by_moved_texts() or by_targets or self._by_gists():
            return finding
        if _most(map(_is_translation, pairs)):
            return Finding("same", pairs[0])
        votes = _word_votes(pairs, count_ids=self._setting == "dataset")
        if _most(vote > 0 for vote in votes):
            return Finding("same", pairs[0])
        # Each seed or trial may as well draw other questions, so the texts can overrule such a label.
        if _most(map(_is_variant, pairs)) and not _most(vote < 0 for vote in votes):
            return Finding("same", pairs[0])
        # A translation shares no words with any question, but a wrong text is closer to another.
        is_doubtful = not self.most_agree and _most(vote < 0 for vote in votes)
        # A file that copies most of its questions has hardly translated the rest.
        if self._setting != "file" and self.most_agree and _most(map(self.is_unrelated, pairs)):
            return Finding("unsettled", next(filter(self.is_unrelated, pairs)))
        # Ids that only count the rows prove nothing. But a dataset is given for these very outputs.
        if (
            self._setting != "dataset"
            and ids_restart
            and all(_COUNTER.fullmatch(str(pair.id)) for pair in pairs)
        ):
            is_common = self._setting == "file" or self._differing > FEW * self._pairs
            is_doubtful |= is_common and not all(map(_asks_alike, pairs))
        return Finding("unsettled" if is_doubtful else "presumed", pairs[0])

    def _by_subjects(self) -> Finding | None:
        """Whether ids start again with each subject. Another file may only spell the subjects otherwise."""
        names = Counter(name for pair in self.differing for name in pair.first.other_subjects(pair.other))
        for name, found in names.most_common(1):
            examples = [pair for pair in self.differing if name in pair.first.other_subjects(pair.other)]
            if self._setting == "file" and found > FEW * len(self.differing):
                return Finding("different", examples[0], name)
            known = {dict(pair.first.subjects).get(name) for pair in self.differing}
            if self._setting == "runs" and _most(
                dict(pair.other.subjects)[name] in known for pair in examples
            ):
                return Finding("different", examples[0])
        return None

    def _only_labels(self, subject: str | None) -> bool:
        """Whether a field such as `category` only names a wording, or is itself translated."""
        pairs = [pair for pair in self.differing if subject in pair.first.other_subjects(pair.other)]
        ours = {dict(pair.first.subjects)[subject or ""] for pair in pairs}
        theirs = {dict(pair.other.subjects)[subject or ""] for pair in pairs}
        # Where ids do start again, a subject that is the first to use some ids also repeats others.
        if (len(ours) > 1 and ours.isdisjoint(theirs)) or _most(map(_is_variant, self.differing)):
            return True
        return len(pairs) > 2 and _most(vote > 0 for vote in _word_votes(pairs, numbers=False))

    def _without_translated(self, changed: list[SharedId]) -> list[SharedId]:
        """Names and numbers survive a translation. Where many targets do, the others were translated."""
        reworded = [pair for pair in self.differing if pair.first.target and not _asks_alike(pair)]
        kept = [pair.first.target for pair in reworded if pair.first.target == pair.other.target]
        if len(set(kept)) < 3:
            return changed
        chance = _chance_to_agree([pair.first.target for pair in {p.key: p for p in reworded}.values()])
        if len(kept) < max(2 * FEW, 3 * chance) * len(reworded) or len(changed) <= FEW * len(reworded):
            return changed
        return [pair for pair in changed if _asks_alike(pair) or target_kind(pair.first.target) != "text"]

    def _by_moved_texts(self) -> Finding | None:
        """Whether rows ask what another id asks. A text that many prompts hold is a worked example."""
        askers = defaultdict(list)
        for pair in self.differing:
            if pair.other.text and (key := self._index.find(pair.other)) not in (None, pair.key):
                askers[key].append(pair)
        moved = [pairs[0] for pairs in askers.values() if len({pair.other.text for pair in pairs}) == 1]
        is_common = len(moved) > FEW * len({pair.key for pair in self.differing})
        return Finding("different", moved[0]) if is_common else None

    def _by_gists(self) -> Finding | None:
        """Whether the texts lack what a paraphrase or a translation would keep of each other."""
        pairs = self.differing
        firsts, others = gists([p.first.text for p in pairs]), gists([p.other.text for p in pairs])
        compared = list(zip(pairs, firsts, others, strict=True))
        with_numbers = sum(bool(first.numbers and other.numbers) for _, first, other in compared)
        renumbered = [pair for pair, first, other in compared if first.has_other_numbers(other)]
        if len(renumbered) > max(with_numbers / 2, FEW * len(pairs)):
            return Finding("unsettled", renumbered[0])
        unrelated = [
            pair for pair, first, other in compared if first.has_other_topic(other) and not _is_variant(pair)
        ]
        if self._setting != "file" and len(unrelated) > len(pairs) / 2:
            return Finding("unsettled", unrelated[0])
        return None

    def _by_targets(self) -> Finding | None:
        compared = [pair for pair in self.differing if pair.first.can_compare_targets(pair.other)]
        changed = [pair for pair in compared if pair.first.target != pair.other.target]
        changed = self._without_translated(changed)
        is_few = len(changed) <= max(2, FEW * self._pairs)
        if self._setting != "file" and is_few and all(map(_asks_alike, changed)):
            changed = []  # Where no text speaks against the ids, a few changed targets are corrections.
        if self._setting == "dataset":
            # Outputs may bring their targets in their own words, which the dataset's replace.
            known = {pair.first.target for pair in compared}
            changed = [
                pair
                for pair in changed
                if pair.other.target in known or target_kind(pair.other.target) != "text"
            ]
        if len(changed) > FEW * len(compared):
            return Finding("different", changed[0])
        agreeing = {
            pair.key: pair.first.target for pair in compared if pair.first.target == pair.other.target
        }
        if agreeing and _chance_to_agree(list(agreeing.values())) ** len(agreeing) < BY_CHANCE:
            return Finding("same", self.differing[0])
        return None


def _most(votes: Iterable[bool]) -> bool:
    counts = Counter(votes)
    return counts[True] > counts[False]


def _asks_alike(pair: SharedId) -> bool:
    first, other = pair.first, pair.other
    return first.has_text_of(other) and not (first.has_other_parts(other) or first.lists_other_options(other))


def _is_translation(pair: SharedId) -> bool:
    first, other = pair.first, pair.other
    if first.language != other.language:
        return True
    return bool(first.text and other.text) and script_of(first.text) != script_of(other.text)


def _is_variant(pair: SharedId) -> bool:
    """Whether the rows' labels or scripts say that one is a translation or another asking of the other."""
    ours, theirs = pair.first.variant, pair.other.variant
    return bool(ours and theirs and ours != theirs) or _is_translation(pair)


def _chance_to_agree(targets: Sequence[str]) -> float:
    """How often two different questions have one target. A few targets cannot show that it is rare."""
    same = sum(count * (count - 1) for count in Counter(targets).values())
    least = (
        0.25 if target_kind(targets[0]) == "letter" or targets[0] in ("yes", "no", "true", "false") else 0.04
    )
    return max(least, same / max(1, len(targets) * (len(targets) - 1)))


def _word_votes(pairs: Sequence[SharedId], count_ids: bool = False, numbers: bool = True) -> list[int]:
    """For each pair, 1 if its texts are closest to each other in their rare words, -1 if not, or else 0.

    Args:
        pairs: The rows to compare.
        count_ids: Whether a number counts that only repeats the id, as in "Question 7".
        numbers: Whether any number counts.
    """

    def words_of(pair: SharedId, wording: Wording) -> set[str]:
        found = set(words(" ".join((wording.text, *wording.options))))
        if not numbers:
            return {word for word in found if not word.isdecimal()}
        counter = None if count_ids else _COUNTER.fullmatch(str(pair.id))
        return found - {counter[1]} if counter else found

    firsts = {pair.key: words_of(pair, pair.first) for pair in pairs}
    others = [words_of(pair, pair.other) for pair in pairs]
    if len(firsts) < 3:  # Too few texts to tell rare words from common ones.
        return [_share_most_words(firsts[pair.key], found) for pair, found in zip(pairs, others, strict=True)]
    holders = defaultdict(list)
    for key, found in firsts.items():
        for word in found:
            holders[word].append(key)
    in_others = Counter(word for found in others for word in found)
    most = min(_MAX_TEXTS_OF_A_WORD, len(firsts) // 2)
    votes = []
    for pair, found in zip(pairs, others, strict=True):
        closeness: defaultdict[Hashable, float] = defaultdict(float)
        for word in sorted(found):
            if 0 < len(keys := holders.get(word, [])) <= most and 2 * in_others[word] <= len(others):
                for key in keys:
                    closeness[key] += log(len(firsts) / len(keys))
        own, best = closeness.get(pair.key, 0), max(closeness.values(), default=0)
        votes.append(-1 if own < best else int(own > 0))
    return votes


def _share_most_words(one: set[str], other: set[str]) -> int:
    has_other_numbers = any(word.isdecimal() for word in one ^ other)
    return int(not has_other_numbers and len(one & other) > max(2, len(one | other) / 2))


def _excerpts(one: str, other: str) -> tuple[str, str]:
    """Two texts from a little before their first difference, since prompts often begin alike."""
    same = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)
    lead, start = ("...", same - 20) if same > 40 else ("", 0)
    return lead + _printable(one[start:]), lead + _printable(other[start:])


def _printable(value: object, most: int = 70) -> str:
    text = str(value)
    shown = "".join(char if char.isprintable() else "\ufffd" for char in text[:most])
    return shown + "..." * (len(text) > most)
