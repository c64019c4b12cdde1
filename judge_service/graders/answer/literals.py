"""Read and compare Python and JSON values, in which every character counts. Text is parsed, and never run."""

import ast
import re
import warnings
from contextlib import suppress
from typing import NamedTuple

from judge_service.graders.answer.brackets import bracket_string
from judge_service.graders.answer.comparison import MAX_VALUE_LENGTH, Comparison, Terms, equal_if
from judge_service.graders.answer.question import allows_any_order, is_about_code

_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""

_START = re.compile(r"""[-+\d.(\[{]|b?['"]|(?:True|False|None|true|false|null|set\(\))""")
_QUOTED = re.compile(_STRING, re.DOTALL)
# Python would join 'a' 'b' into one string, and would drop a comment.
_NOT_ONE_VALUE = re.compile(r"'\s*b?'|#")
_TOKEN = re.compile(rf"(?s){_STRING}|[\[\](){{}}]")
_JSON_NAMES = {"true": True, "false": False, "null": None}
_CONTROLS = str.maketrans({"\n": r"\n", "\r": r"\r", "\0": r"\x00"})
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_FENCED = re.compile(r"(?:```)?(?:python|py|json|text|plaintext)\n(.*?)(?:\n```)?|`+(.*?)`+", re.DOTALL)
CALL = re.compile(r"\w+(?=\()")
_IS_EQUAL_TO = re.compile(r"\s*(?:==|is(?= (?:None|True|False)\b))\s*")
_LATEX_TEXT = re.compile(r"\\text(?:tt|rm)?\{([^{}]*)\}")
_LATEX_MARKUP = re.compile(r"^\$+|\$+$|\\[()\[\], ]|\\left|\\right|\\(?=[{}_#%&])")


class Value(NamedTuple):
    """A parsed value. The wrapper tells Python's `None` from a text that is no value."""

    content: object


class _JsonNames(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_JSON_NAMES[node.id]) if node.id in _JSON_NAMES else node


def read_literal(text: str) -> Value | None:
    """The value that the whole text spells, in Python's syntax or in JSON's."""
    text = text.strip()
    if len(text) > MAX_VALUE_LENGTH or not _START.match(text):
        return None
    if _NOT_ONE_VALUE.search(_QUOTED.sub("'", text)):
        return None
    # Inside a JSON reply, the `\n` of a quoted string has already become a line break.
    text = _QUOTED.sub(lambda string: string[0].translate(_CONTROLS), text)
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError, OverflowError):
        with warnings.catch_warnings(action="ignore"):  # Python warns of an escape such as `\d`.
            tree = ast.parse(text, mode="eval")
        return Value(ast.literal_eval(_JsonNames().visit(tree)))
    return None


def value_end(text: str) -> int | None:
    """Where the string, the bracketed value or the constant that opens the text ends."""
    if constant := re.match(r"(?:null|None|True|False)\b", text):
        return constant.end()
    depth = 0
    for token in _TOKEN.finditer(text) if re.match(r"""b?['"]|[\[({]""", text) else ():
        depth += (token[0] in "[({") - (token[0] in "])}")
        if depth == 0:
            return token.end()
    return None


def asserted_value_start(text: str) -> int | None:
    """Where the value begins in a text that opens with a comparison such as `f(1, 2) == 3`."""
    if not (name := CALL.match(text)) or not (length := value_end(text[name.end() :])):
        return None
    operator = _IS_EQUAL_TO.match(text, name.end() + length)
    return operator.end() if operator else None


def exact_value(target: str, terms: Terms) -> Value | None:
    """The target's value, if no notation of mathematics can stand for it.

    `(1, 2)` may be a point or an interval, so numbers and lists of them are exact only where the question
    is about code.
    """
    # This is the common case, and Python would read 1,000 and `1, 2` as tuples.
    if target.lstrip("-")[:1].isdigit() and ("," in target or not _is_code(terms)):
        return None
    if not (value := read_literal(target)):
        return None
    if _is_code(terms):
        return value
    is_bare_word = target[0].isalpha() and not isinstance(value.content, bytes | set)
    is_dyck_word = bracket_string(target) and not _QUOTED.search(target) and target not in ("[]", "{}")
    return None if is_bare_word or is_dyck_word or _holds_only_numbers(value.content) else value


def compare_literals(answer: str, target: str, terms: Terms) -> Comparison | None:
    """Compare an answer with a target that is a value. None leaves it to the rules of mathematics."""
    if {answer, target} == {"None", "null"}:
        return "equal"
    if not (wanted := exact_value(target, terms)):
        # An asserted string is exact, even where the target was saved without its quotes.
        if terms.in_assertion and (string := read_literal(answer)) and isinstance(string.content, str):
            return equal_if(string.content.strip() == target)
        # Words are compared without punctuation, so ['a', 'b'] would otherwise pass for the target ab.
        is_cut_word = answer.startswith("[") and target.isalpha() and len(_QUOTED.findall(answer)) > 1
        return "different" if is_cut_word else _compare_number_lists(answer, target, terms)
    spellings = _spellings(answer)
    given = next(filter(None, map(read_literal, spellings)), None)
    if isinstance(wanted.content, str):
        return _compare_strings(spellings, given, wanted.content, terms)
    # The rules for numbers allow a tolerance, but they cannot read an assertion.
    suits_number_rules = not given or ("==" not in answer and _may_be_number(answer, given))
    if type(wanted.content) in (int, float) and suits_number_rules:
        return None
    if given:
        return equal_if(_is_same(given.content, wanted.content, allows_any_order(terms.question)))
    if isinstance(wanted.content, bool) or target == "{}" or _holds_only_numbers(wanted.content):
        return None
    if _is_code(terms):
        return "different" if answer[:1] in "[({" else "cannot_tell"
    is_unquoted = isinstance(wanted.content, list) and is_list_of(answer, list(map(str, wanted.content)))
    return "equal" if is_unquoted else "cannot_tell"


def is_list_of(answer: str, texts: list[str]) -> bool:
    """Whether the answer is a list in square brackets of just these texts, with or without their quotes."""
    for spelling in _spellings(answer):
        if (given := read_literal(spelling)) and isinstance(given.content, list):
            return list(map(str, given.content)) == texts
        if spelling[:1] + spelling[-1:] == "[]" and re.split(r", ?", spelling[1:-1].strip()) == texts:
            return True
    return False


def _is_code(terms: Terms) -> bool:
    return terms.in_assertion or is_about_code(terms.question)


def _spellings(answer: str) -> list[str]:
    """The answer as it stands, then without a code fence, an assertion or LaTeX around its value."""
    text = answer
    if fenced := _FENCED.fullmatch(text.strip()):
        text = (fenced[1] or fenced[2] or "").strip()
    if start := asserted_value_start(comparison := text.removeprefix("assert ")):
        text = comparison[start:] or text
    plain = _LATEX_MARKUP.sub("", _LATEX_TEXT.sub(r"\1", text)).translate(_STRAIGHT_QUOTES)
    is_typeset = _LATEX_TEXT.search(text) or plain.strip().startswith(("[", "(", "{", "'", '"', "b'"))
    return [answer, text, plain] if is_typeset else [answer, text]


def _compare_strings(spellings: list[str], given: Value | None, target: str, terms: Terms) -> Comparison:
    """A string may come with or without its quotes, and with its escapes spelled out or not."""
    is_another_type = given and not isinstance(given.content, str)
    may_lack_quotes = terms.in_json_string and target in spellings[:1]
    if is_another_type and _is_code(terms) and not may_lack_quotes:
        return "different"  # 123 is not '123'.
    if terms.in_assertion and not given and not any(text.startswith(("'", '"')) for text in spellings):
        return "different"  # In Python, a string with no quotes is a name.
    quoted = [text for text in spellings if len(text) > 1 and text[0] == text[-1] and text[0] in "'\""]
    texts = {*spellings, *(text[1:-1] for text in quoted)}
    if texts & {target, repr(target)[1:-1]} or (given and given.content == target):
        return "equal"
    is_near = _letters_of(spellings[-1]) == _letters_of(target)
    # Other words may be another name for a quoted title.
    return "different" if quoted or is_near or _is_code(terms) else "cannot_tell"


def _letters_of(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def _may_be_number(answer: str, given: Value) -> bool:
    """Python reads 1,200 as a tuple."""
    return type(given.content) in (int, float) or (isinstance(given.content, tuple) and answer[0] != "(")


def _compare_number_lists(answer: str, target: str, terms: Terms) -> Comparison | None:
    """A list of numbers keeps its nesting: `[0]` is not `0`, and `[[1], [2]]` is not `[1, 2]`."""
    if not target.startswith("[") or not (wanted := read_literal(target)):
        return None
    given = read_literal(answer)
    if not given or not isinstance(wanted.content, list) or not isinstance(given.content, list | int | float):
        return None
    if _is_same(given.content, wanted.content, allows_any_order(terms.question)):
        return "equal"
    return "different" if _shape(given.content) != _shape(wanted.content) else None


def _shape(value: object) -> object:
    return list(map(_shape, value)) if isinstance(value, list | tuple) else None


def _holds_only_numbers(value: object) -> bool:
    if isinstance(value, list | tuple | set):
        return bool(value) and all(map(_holds_only_numbers, value))
    return type(value) in (int, float, complex)


def _is_same(given: object, wanted: object, any_order: bool = False) -> bool:
    """Python's `==`, except that `True` is not 1. With `any_order`, the outermost list may be shuffled."""
    if isinstance(given, dict) and isinstance(wanted, dict):
        return given.keys() == wanted.keys() and all(_is_same(given[key], wanted[key]) for key in given)
    if not (isinstance(given, list | tuple) and isinstance(wanted, list | tuple)):
        return given == wanted and isinstance(given, bool) == isinstance(wanted, bool)
    if type(given) is not type(wanted) or len(given) != len(wanted):
        return False
    if any_order and isinstance(wanted, list):
        given, wanted = sorted(given, key=repr), sorted(wanted, key=repr)
    return all(map(_is_same, given, wanted))
