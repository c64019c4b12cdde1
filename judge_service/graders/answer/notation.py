"""Normalize notation, so that LaTeX, Unicode, Markdown and plain text spell a value in one way."""

import re
import unicodedata
from collections.abc import Callable

from judge_service.graders.answer.brackets import closing_offset
from judge_service.graders.answer.python_syntax import python_as_latex
from judge_service.graders.answer.words import TEXT, pattern

FUNCTIONS = (
    "arcsin|arccos|arctan|arccot|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|log|ln|lg|exp|sqrt|gcd|max|min"
)
GREEK = "alpha|beta|gamma|delta|epsilon|theta|lambda|mu|pi|rho|sigma|tau|phi|omega|eta|kappa|nu|xi|psi"

_COMMANDS = {
    name: spelling
    for spelling, names in {
        "": "left right big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr "
        "displaystyle textstyle limits rm bf",
        " ": "quad qquad space",
        "≤": "le leq leqslant leqq",
        "≥": "ge geq geqslant geqq",
        "≠": "ne neq",
        "<": "lt",
        ">": "gt",
        "≈": "approx simeq",
        "∈": "in",
        "∪": "cup bigcup",
        "∖": "setminus backslash",
        "∞": "infty infin",
        "∅": "emptyset varnothing",
        "±": "pm",
        "∓": "mp",
        "°": "degree",
        "|": "mid vert lvert rvert",
        ":": "colon",
        "(": "langle",
        ")": "rangle",
        "[": "lbrack",
        "]": "rbrack",
        " or ": "lor vee",
        " and ": "land wedge",
        r"\{": "lbrace",
        r"\}": "rbrace",
        r"\frac": "dfrac tfrac cfrac",
        r"\binom": "dbinom tbinom",
        r"\dots": "ldots cdots",
        r"\phi": "varphi",
        r"\epsilon": "varepsilon",
        "l": "ell",
        "≡": "equiv",
        "'": "prime",
        r"\tan": "tg",
        r"\cot": "ctg",
        r"\arctan": "arctg",
        r"\arccot": "arcctg",
    }.items()
    for name in names.split()
}
_CHARACTERS = str.maketrans(
    dict.fromkeys("−–—‐", "-")
    | dict.fromkeys("·⋅∙", r"\cdot ")
    | {letter: rf"\{name} " for letter, name in zip("αβγδεθλμπρστφωηκνξψ", GREEK.split("|"), strict=True)}
    | {"×": r"\times ", "÷": r"\div ", "√": r"\sqrt ", "∛": r"\sqrt[3]", "∠": r"\angle ", "∀": r"\forall "}
    | {"∃": r"\exists ", "′": "'", "⋯": r"\dots ", "∣": "|"}
    | {"⩽": "≤", "≦": "≤", "⩾": "≥", "≧": "≥", "∶": ":", "⁄": "/", "’": "'", "。": ".", "\u200b": ""}
    | {"⌊": r"\lfloor ", "⌋": r"\rfloor ", "⌈": r"\lceil ", "⌉": r"\rceil ", "⟨": "(", "⟩": ")"}
)
_TOKEN = r"(?:\\[a-zA-Z]+|[a-zA-Z\d])"
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"


_Rewrite = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]
_WRAPPER = re.compile(
    r"\\(?:(text(?:bf|it|rm|normal)?|mbox|mathrm)|boxed|fbox|math(?:bf|it)|boldsymbol|operatorname) ?\{"
)
_ROUND_ARGUMENT = re.compile(r"(?:\\sqrt(?:\[\d+\])?|\^) *\(")
_EDGES = re.compile(rf"^[\s\"“”「」]+|(?:[\s\"“”「」,;\\]|(?<!\.)\.|{pattern('endings')}){{1,9}}$")
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_BODY = r"(?:\{[lcr]+\})?(.*?)\\end\{\w+\}"
_BRACED = re.compile(rf"(?s)\\left ?\\\{{\s*\\begin\{{\w+\}}{_BODY}\s*\\right ?\.")
_BRACKETED = re.compile(rf"(?s)\\left ?[(\[]\s*\\begin\{{(?:array|matrix)\}}{_BODY}\s*\\right ?[)\]]")
_ENVIRONMENT = re.compile(rf"(?s)\\begin\{{([pb]?matrix|array|cases|aligned)\}}{_BODY}")
_IF = rf"\\text ?\{{\s*{pattern('suppositions', 'conditions')}\s*\}}"
_CASE = re.compile(rf"(?s)([^&=]+?)[\s,]*&\s*(?:{_IF})?([^&=][^&]*?)[\s,.;]*")
VARIABLE = rf"(?:[a-zA-Z]|\\(?!pi)(?:{GREEK}))(?:_\{{[^{{}}]*\}})?"

_SYMBOL = re.compile(r"\\[a-zA-Z]+|[a-zA-Z]")


def _rewrites(*rules: tuple[str, str | Callable[[re.Match[str]], str]]) -> list[_Rewrite]:
    return [(re.compile(old), new) for old, new in rules]


def _as_fraction(character: re.Match[str]) -> str:
    return r"\frac{{{}}}{{{}}}".format(*unicodedata.normalize("NFKC", character[0]).split("⁄"))


def _as_condition(remark: re.Match[str]) -> str:
    """`y = 2x (x > 0)` is a list of an equation and its condition."""
    return f", {remark[1]}" if "=" in remark.string else remark[0]


_BEFORE_NFKC = _rewrites(
    ("[⁰¹²³⁴-⁹⁺⁻ⁿ]+", r"^{\g<0>}"),
    ("[₀-₉]+", r"_{\g<0>}"),
    ("[¼-¾⅐-⅞]", _as_fraction),
    ("[º˚]", "°"),
    ("(?<=[①-⑳])(?=[①-⑳])", ", "),
    # JSON reads the `\f` of `\frac` as a form feed, and so on.
    (r"\f?(?<![a-zA-Z\\])rac(?= ?\{)", r"\\frac"),
    (r"\t(?=imes|ext|heta|an)", r"\\t"),
    (r"\r(?=ight)", r"\\r"),
    ("\x08(?=oxed|egin|inom|eta)", r"\\b"),
)
_MARKUP = _rewrites(
    (r"\\\\(?=[a-zA-Z]{2})", r"\\"),
    (r"<sup>([^<]*)</sup>", r"^{\1}"),
    (r"<sub>([^<]*)</sub>", r"_{\1}"),
    (r"(?<=[\w)])\*\*(?=[\d(])", "^"),
    (r"\*\*|`|(?<!\\)\$|\\[()\[\]!]|\\(?:left|right)\.|[✅✔✓\ufe0f]", ""),
    (r"\\([$%#&])", r"\1"),
    (r"(?<=\d)\\,(?=\d{3})", ""),
    (r"\{([,:])\}", r"\1"),
    (r"\\\\", ", "),
    (r"\\[,;: ]|(?<!^)~", " "),
    (r"\\([a-zA-Z]+)", lambda command: _COMMANDS.get(command[1], command[0])),
    (r"\\operatorname ?\{(c?tg|arcc?tg)\}", lambda name: _COMMANDS[name[1]]),
    (r"\\[pb]mod ?(?:\{(\w+)\}|(\w+))", r" (mod \1\2)"),
    (r"\\(?:vec|overrightarrow) ?\{([A-Z]{2})\}(?!\s?\\times)", r"V_{\1}"),
    (r"\\(?:vec|overrightarrow|hat) ?\{([a-z])\}(?!\s?\\times)", r" \1"),
    (r"\^ ?(?:'|\{('+)\})", lambda primes: primes[1] or "'"),
    (r"\\mathbb ?(?:\{([A-Z])\}|([A-Z]))", r"\1\2"),
    (r"\^ ?(?:\\circ|\{ ?(?:\\circ|°) ?\}|°)", "°"),
    (r"(?m)^[ \t]*(?:[-*•]|\d{1,2}[.)]) (?=.*\n)|(?<=\n)(?:[-*•]|\d{1,2}[.)]) ", ""),
)
_SPELLING = _rewrites(
    (r"(?<=[^\s,=+(-])[ \t\r]*\n\s*(?=[^\s=+)])", ", "),
    (rf"[^\S{TEXT}]+", " "),
    (rf" ?{TEXT}\s*", TEXT),
    (r"^\[\s?\[.*\]\s?\]$", lambda matrix: matrix[0].replace("[", "(").replace("]", ")")),
    (r"^\]([^\[\]]+[,;][^\[\]]+[\[\]])$", r"(\1"),  # as in French
    (r"^([(\[][^\[\]]+[,;][^\[\]]+)\[$", r"\1)"),
    (r"^(\([^()]+,[^()]+\))\^\{?\s?(?:T|\\top)\}?$", r"\1"),
    (r"≡(?!.*mod)", "="),
    (r"(?<=[\w})])\s?\(([a-z]\s?[<>≤≥≠][^(),]+|[^(),]+[<≤]\s?[a-z]\s?[<≤][^(),]+)\)$", _as_condition),
    (r"(?<=\d\.)(\d*)\\dot\{(\d)\}(\d*)\\dot\{(\d)\}", r"\1\\overline{\2\3\4}"),
    (r"^(-?\d+\.\d*)\((\d+)\)$", r"\1\\overline{\2}"),
    (r"^(-?\d+\.\d{0,6}?)(\d{1,6}?)\2{2,}\s?(?:\\dots|\.\.\.)$", r"\1\\overline{\2}"),
    (r"^\((\w+)\)(?=_\{?\d)", r"\1"),
    (r"^\\\{\s?\\\}$", "∅"),
    (r"(?i)^\s?for (?:all|every|any)\s(?=[a-z]\s?[∈<>≤≥])", r"\\forall "),
    (rf"\s?,?\s{pattern('such_that')}\s", ", "),
    (r"(?<![\w}\]^_\\])(?<![\w}\]] )\{([a-zA-Z])\}(?=[_^])", r"\1"),
    (r"\\(min|max)\s?\\\{([^{}]+)\\\}", r"\\\1(\2)"),
    (rf"(?<=[\d}}i])\s?\(\s?(?:{pattern('or')}\s)?(?:≈|{pattern('about')})\s?([\d.]+)\s?\)$", r" ≈ \1"),
    (rf"{pattern('roots')}(?=[\d(a-z])", r"\\sqrt "),
    (r"<=", "≤"),
    (r">=", "≥"),
    (r"(?<= )!=|\\not ?=", "≠"),
    (r"\+/-", "±"),
    (r"(?<![a-zA-Z\\])a(sin|cos|tan)(?=\()", r"\\arc\1"),
    (r"(?i:(?<![a-z])inf(?:inity)?(?=\s*(?:[,)\]]|$)))", "∞"),
    (r"\+ ?∞", "∞"),
    (r"(?<=[)\]])\s*U\s*(?=[(\[])", "∪"),
    (rf"{TEXT}(?=[ei]\b|(?:{FUNCTIONS})\s*[(\\_^])", " "),
    (rf"(?<![\\a-zA-Z{{])(?!m(?:in|ax) |sec )(?:{FUNCTIONS})(?=\s?[(\\_^\d]| [a-z]\b)", r"\\\g<0>"),
    (r"(?<=[\d*/(])\s?pi\b|(?<!\\)\bpi(?=[/*^]|$)", r"\\pi"),
    (r"(\\sqrt(?:\[\d+\])?) *(\d+(?:\.\d+)?|\\[a-z]+|[a-zA-Z])", r"\1{\2}"),
    (rf"\\(frac|binom) *({_TOKEN})", r"\\\1{\2}"),
    (rf"\\(frac|binom) *({_GROUP}) *({_TOKEN})", r"\\\1\2{\3}"),
    (r"\^ ?(-\d+|\d+)", r"^{\1}"),
    (r"_([a-zA-Z]|\d+)", r"_{\1}"),
    (r"\{([^{}]+)\\choose([^{}]+)\}", r"\\binom{\1}{\2}"),
    (r"\{([^{}]+)\\over(?![a-z])([^{}]+)\}", r"\\frac{\1}{\2}"),
    (r"(?<=[\d}])\.(?=[)\]])", ""),
)


def normalize(text: str) -> str:
    """Rewrite an answer or a target in the one notation that the comparisons expect."""
    if _PLAIN.fullmatch(text):
        return text
    text = python_as_latex(text)
    text = unicodedata.normalize("NFKC", _rewrite(text, _BEFORE_NFKC)).translate(_CHARACTERS).strip()
    if text.count("$") == 1:  # a price, and no delimiter
        text = re.sub(r"(?<!\\)\$(?=\d)", r"\\$", text)
    text = _brace_arguments(
        _rewrite(_unwrap(_rewrite(_flatten_environments(text), _MARKUP)).strip(), _SPELLING)
    )
    return _EDGES.sub("", text) or text


def without_spaces(text: str) -> str:
    """Remove spaces, except those between digits, as in `1 1/2`."""
    return re.sub(r"(?<!\d)\s+|\s+(?![\s\d])", "", text)


def _rewrite(text: str, rewrites: list[_Rewrite]) -> str:
    for old, new in rewrites:
        text = old.sub(new, text)
    return text


def _unwrap(text: str) -> str:
    while wrapper := _WRAPPER.search(text):
        end = closing_offset(text, wrapper.end() - 1) or len(text)
        mark, body = TEXT if wrapper[1] else " ", text[wrapper.end() : end]
        text = (
            f"{text[: wrapper.start()]}{mark}{body}{' ' * text[end + 1 : end + 2].isalnum()}{text[end + 1 :]}"
        )
    return text


def _brace_arguments(text: str) -> str:
    r"""`\sqrt(3)` and `2^(n+1)` mean what they would with braces."""
    for match in _ROUND_ARGUMENT.finditer(text):
        if end := closing_offset(text, match.end() - 1):
            text = f"{text[: match.end() - 1]}{{{text[match.end() : end]}}}{text[end + 1 :]}"
    return text


def _flatten_environments(text: str) -> str:
    """Rewrite LaTeX's matrices, systems and cases as tuples, lists and sets."""
    if r"\begin" not in text:
        return text
    text = _BRACED.sub(lambda system: _rows("cases", system[1]), text)
    text = _BRACKETED.sub(lambda matrix: _rows("matrix", matrix[1]), text)
    return _ENVIRONMENT.sub(lambda environment: _rows(environment[1], environment[2]), text)


def _rows(name: str, body: str) -> str:
    """A matrix becomes a tuple of its rows, a vector one tuple, a system a list, and cases a set of pairs."""
    rows = [" ".join(row.split()) for row in body.split("\\\\") if row.strip()]
    cases = [case for row in rows if name == "cases" and (case := _CASE.fullmatch(row))]
    if cases and len(cases) == len(rows):
        return r"\{" + ", ".join(f"({case[1]}, {case[2]})" for case in cases) + r"\}"
    if name in ("cases", "aligned"):
        return ", ".join(row.replace("&", " ") for row in rows)
    if len(rows) > 1 and "&" in body:
        rows = [f"({row})" for row in rows]
    return f"({', '.join(rows).replace('&', ', ')})"


def variables(formula: str) -> set[str]:
    """The letters in a formula, other than subscripts and the constants e and i."""
    formula = re.sub(r"_\{[^{}]*\}", "", formula)
    return {symbol for symbol in _SYMBOL.findall(formula) if re.fullmatch(VARIABLE, symbol)} - {"e", "i"}


def rename(formula: str, names: dict[str, str]) -> str:
    return _SYMBOL.sub(lambda symbol: names.get(symbol[0], symbol[0]), formula)
