"""What a row says of its question, and finding a question by its text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from functools import cached_property, lru_cache
from string import ascii_lowercase
from typing import Any, Generic, NamedTuple, Self, TypeVar

from judge_service.conversation import Message
from judge_service.graders.choice.option_list import options_in_prompt
from judge_service.sample import INPUT_NAMES

# A row's fields by name: a reader's draft, or the `vars` of a sample. Metadata may be nested or loose.
Fields = Mapping[str, Any]
K = TypeVar("K", bound=Hashable)

# Fields that name the part of a benchmark that a question is from. Ids often start again with each.
SURE_SUBJECT = re.compile(
    r"(?:sub_?)?(?:subject|category|topic|domain|discipline)(?:_name)?|ders|konu|科目|学科"
)
# These may as well name a translation or a rewording of the same questions, as a task `mgsm_de` does.
_LIKELY_SUBJECT = (
    r"(?:sub_?)?(?:task|dataset|benchmark|set|split|section|exam)(?:_name)?|config|source|level|year"
)
_SUBJECT = re.compile(f"{SURE_SUBJECT.pattern}|{_LIKELY_SUBJECT}")
_LANGUAGE = re.compile(r"lang(?:uage)?(?:_code)?|locale|dil|语言")
# Fields that tell apart the askings of one question.
_VARIANT = re.compile(
    r"(?:prompt_)?(?:variant|template|style|paraphrase|wording|perturbation|attempt|trial|epoch|repeat)"
    r"(?:_(?:id|idx|index|name))?|seed|(?:n_|num_)?(?:few)?shots?"
)
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\d+|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+")
_NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?")
_SPEAKER = re.compile(r"(?:\A|\n\n)(system|developer|user|assistant|tool): ")
_NUMBERED_LIST = re.compile(r" \(?1[.)] .* \(?2[.)] ")
_MAX_CANDIDATES = 50


class Wording(NamedTuple):
    """What a row says of its question. A part that the row lacks is empty.

    `text` is the user's turns alone, since system prompts and earlier replies belong to the model.
    """

    text: str = ""
    options: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()  # Its images, and anything else that two askings must share.
    target: str = ""
    subjects: tuple[tuple[str, str], ...] = ()  # Each field's name and value.
    language: str = ""
    variant: str = ""
    listed: tuple[str, ...] = ()  # The options that its text lists, if it has no others.

    @classmethod
    def of(cls, fields: Fields) -> Self:
        labels: dict[str | None, list[tuple[str, str]]] = {"subject": [], "language": [], "variant": []}
        for name, value in all_fields(fields).items():
            if (role := _role(name)) and isinstance(value, str | int | float) and value != "":
                labels[role].append((name, str(value)))
        options, images = fields.get("choices"), fields.get("images")
        has_choices = bool(options) and isinstance(options, list)
        return cls(
            text=_tidy(_user_text(input_of(fields))),
            options=options_of(fields) if has_choices else (),
            listed=() if has_choices else options_of(fields),
            parts=(str(hash(str(images))) if images else "",),
            target=target_text(fields.get("target")),
            subjects=tuple(labels["subject"]),
            language=language_of(fields),
            variant=" ".join(value for _, value in labels["variant"]),
        )

    @property
    def question(self) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
        """All that is asked, without the target and the labels."""
        return self.text, tuple(sorted(self.options)), self.parts

    @property
    def any_options(self) -> tuple[str, ...]:
        return self.options or self.listed

    @property
    def answer(self) -> str:
        """The target, or the option that it names, which stays the same when the options are shuffled."""
        return dict(zip(ascii_lowercase, self.any_options, strict=False)).get(self.target, self.target)

    def has_text_of(self, other: Self) -> bool:
        """Whether one text is the other, perhaps set in a prompt. It is true too if either is missing."""
        short, long = sorted((self.text, other.text), key=len)
        return not short or short == long or _end_of(short.casefold(), long.casefold()) is not None

    def has_other_parts(self, other: Self) -> bool:
        """Whether the options, whatever their order, or the images differ."""
        pairs = ((sorted(self.options), sorted(other.options)), *zip(self.parts, other.parts, strict=False))
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def lists_other_options(self, other: Self) -> bool:
        """Whether one is a prompt that lists other options than the other has. Questions may share a stem."""
        prompt, bare = (self, other) if self.listed else (other, self)
        if not prompt.listed or not bare.options:
            return False
        return not all(option in prompt.text for option in bare.options)

    def has_other_target(self, other: Self) -> bool:
        return self.target != other.target and self.can_compare_targets(other)

    def can_compare_targets(self, other: Self) -> bool:
        """A target changes with its notation, with the options' order and with the language."""
        if not self.target or not other.target:
            return False
        if self.target == other.target:
            return True
        if (kind := target_kind(self.target)) != target_kind(other.target):
            return False
        if kind == "text":
            return self.language == other.language and script_of(self.target) == script_of(other.target)
        if (ours := self.any_options) and (theirs := other.any_options):
            return ours == theirs or sorted(ours) != sorted(theirs)
        names_an_option = kind == "letter" or (len(self.target) == 1 and _NUMBERED_LIST.search(self.text))
        is_shuffled = self.text != other.text and sorted(words(self.text)) == sorted(words(other.text))
        return not (names_an_option and is_shuffled)

    def other_subjects(self, other: Self) -> list[str]:
        """The fields that put the two in different subjects. A translation may translate those too."""
        theirs = dict(other.subjects) if self.language == other.language else {}
        return [name for name, value in self.subjects if theirs.get(name, value) != value]


class QuestionIndex(Generic[K]):
    """Finds which of some questions a text asks, even if it sets the question in a prompt."""

    def __init__(self, questions: Mapping[K, Wording]) -> None:
        self._questions = questions

    def with_text(self, text: str) -> list[K]:
        """The questions that have exactly this text."""
        return self._by_text.get(text.casefold(), [])

    def find(self, wording: Wording) -> K | None:
        """The one question that fits. Options and then targets decide between those with one text."""
        keys = self.with_text(wording.text) or self._within(wording.text.casefold())
        if len(keys) > 1:
            # Thousands of questions may have one text, so they are looked up before any are compared.
            stem = self._questions[keys[0]].text.casefold(), tuple(sorted(wording.any_options))
            for details in ((*stem, wording.parts, wording.answer), (*stem, wording.parts), stem):
                if alike := self._by_details.get(details):
                    keys = alike
                    break
        for differs in (wording.has_other_parts, wording.has_other_target):
            if 1 < len(keys) <= _MAX_CANDIDATES:
                keys = [key for key in keys if not differs(self._questions[key])]
        return keys[0] if len(keys) == 1 else None

    def rare_words(self, text: str) -> set[str]:
        """The text's words, without those that many of the questions have."""
        most = max(1, len(self._by_text) // 10)
        return {word for word in words(text) if self._word_counts[word] <= most}

    def _within(self, prompt: str) -> list[K]:
        """Worked examples come before the question, so the text that ends last is the one asked."""
        texts = (text for word in set(words(prompt)) for text in self._by_rarest_word.get(word, ()))
        found = [(end, len(text), text) for text in texts if (end := _end_of(text, prompt)) is not None]
        return self._by_text[max(found)[2]] if found else []

    @cached_property
    def _by_text(self) -> dict[str, list[K]]:
        keys = defaultdict(list)
        for key, wording in self._questions.items():
            if wording.text:
                keys[wording.text.casefold()].append(key)
        return keys

    @cached_property
    def _by_details(self) -> dict[tuple[object, ...], list[K]]:
        """The questions that share a text, by their options, then their parts, then their answer."""
        found: dict[tuple[object, ...], list[K]] = defaultdict(list)
        for text, keys in self._by_text.items():
            for key in keys if len(keys) > 1 else ():
                wording = self._questions[key]
                details = (text, tuple(sorted(wording.any_options)), wording.parts, wording.answer)
                for length in (2, 3, 4):
                    found[details[:length]].append(key)
        return found

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(word for text in self._by_text for word in set(words(text)))

    @cached_property
    def _by_rarest_word(self) -> dict[str, list[str]]:
        """A prompt that holds a text holds its rarest word, so few texts need to be searched for."""
        texts: defaultdict[str, list[str]] = defaultdict(list)
        for text in self._by_text:
            candidates = texts[min(words(text), key=self._word_counts.__getitem__, default="")]
            if len(candidates) < _MAX_CANDIDATES:
                candidates.append(text)
        return texts


def all_fields(fields: Fields) -> Fields:
    """A row's fields with its metadata among them."""
    metadata = fields.get("metadata")
    return {**fields, **metadata} if metadata and isinstance(metadata, dict) else fields


def input_of(fields: Fields) -> Any:
    """A row's input. A sample from HTTP or Python may hold it under a name such as `prompt`."""
    if (given := fields.get("input")) is not None or not isinstance(metadata := fields.get("metadata"), dict):
        return given
    return next((metadata[name] for name in INPUT_NAMES if name in metadata), None)


def language_of(fields: Fields) -> str:
    return " ".join(
        str(value) for name, value in all_fields(fields).items() if _role(name) == "language" and value
    )


def options_of(fields: Fields) -> tuple[str, ...]:
    """A row's options: its `choices`, or else those that its input lists."""
    options = fields.get("choices")
    if not options or not isinstance(options, list):
        options = options_in_prompt(input_of(fields)) or []
    return tuple(_tidy(str(option)) for option in options)


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def target_kind(target: str) -> str:
    if len(target) == 1 and target.isalpha() and target.isascii():
        return "letter"
    return "number" if _NUMBER.fullmatch(target) else "text"


def script_of(text: str) -> str:
    """The script of most of a text's first letters, such as LATIN or CJK."""
    scripts = Counter(unicodedata.name(char, "").partition(" ")[0] for char in text[:200] if char.isalpha())
    return max(scripts, key=scripts.__getitem__, default="")


def _end_of(question: str, prompt: str) -> int | None:
    """Where the question last ends in the prompt. "1 + 1" is not in "1 + 12", nor "cat" in "category"."""
    start = prompt.rfind(question)
    while start >= 0:
        end = start + len(question)
        if not _is_one_word(prompt[start - 1 : start] + question[0]) and not _is_one_word(
            prompt[end - 1 : end + 1]
        ):
            return end
        start = prompt.rfind(question, 0, end - 1)
    return None


def _is_one_word(two: str) -> bool:
    return len(two) == 2 and two.isascii() and two.isalnum()


@lru_cache(maxsize=1024)
def _role(name: str) -> str | None:
    roles = {"subject": _SUBJECT, "language": _LANGUAGE, "variant": _VARIANT}
    return next((role for role, names in roles.items() if names.fullmatch(str(name).lower())), None)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _user_text(given: Any) -> str:
    if isinstance(given, str):
        if not _SPEAKER.match(given):
            return given
        _, *parts = _SPEAKER.split(given)  # A result keeps a chat as one text that names each speaker.
        return " ".join(text for role, text in zip(parts[::2], parts[1::2], strict=True) if role == "user")
    if not isinstance(given, list):
        return ""
    try:
        turns = [Message.model_validate(turn) for turn in given]
    except ValueError:  # The row is reported as a bad sample when it is parsed.
        return ""
    return " ".join(turn.text for turn in turns if turn.role.lower() in ("user", "human"))


def target_text(target: Any) -> str:
    """A target as text, in which 1000, 1000.0 and "1,000" are one, as are "B" and "(B)"."""
    if isinstance(target, list):
        return " | ".join(sorted(map(target_text, target)))
    text = "" if target is None else _tidy(str(target)).casefold()
    if _NUMBER.fullmatch(text):
        return re.sub(r",(?=\d{3}\b)|\.0+$", "", text)
    return text[1] if len(text) == 3 and text[::2] == "()" else text
