"""Having guidelines written from labelled rows, and putting them into a rubric."""

import re
from collections.abc import Iterable, Sequence

from judge_service.authoring.writer import DATA_WARNING, Case, Writer, as_plain_text
from judge_service.calibration.review_cards import instructions_of
from judge_service.graders.base import Grader
from judge_service.rubric import Metric, parse_rubric
from judge_service.rubric.edits import set_text

HEADING = "Guidelines drawn from labelled examples:"
WORDS = 300

# A run of this many words from a row is a quotation. A Chinese character counts as a word.
_QUOTED_WORDS = 8
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:[@.-][^\W\u3040-\u9fff]+)*")
_IDENTIFIER = re.compile(r".*(?:@|\d{4}|[^\W\d]-?\d{2})")
_SENTENCE = re.compile(r"(?<=[.!?。！？])\s+(?=[^\sa-z])")

_TASK = """You improve the instructions of a judge, which is a language model that marks texts. You \
will see rows that it has marked, each with the label that people gave, and often their note. The \
labels are the standard.

Work out where the labellers draw the line: what they let pass that the judge does not, what they fail that \
the judge lets pass, and what the judge already gets right and must keep. Then write guidelines that would \
bring the judge's marks to the labels on new rows.

- Write general rules, each on a line that starts with "- ". Make no rule from one odd row.
- Count the judge's mistakes in each direction, and correct it as far as the counts show and no further. \
Before you keep a rule, check that it would not break rows that the judge now gets right.
- End with what to do in a borderline case, going by how the labellers decided most such cases.
- Describe kinds of case in your own words. Quote no row or note, and name no person, place or number in them.
- Say which mark each kind of case gets, using only the marks that the judge can give.
- Do not change the questions, the scale or the form of the judge's reply.

{warning}

# What the judge is told now

{told}

# What the judge is asked

{questions}"""
_CLOSING = f"Now write the guidelines, in at most {WORDS} words. Reply with the guidelines alone."


def write_guidelines(writer: Writer, grader: Grader, cases: Sequence[Case]) -> str:
    """Guidelines for one grader. A sentence that copies from a case is left out."""
    questions = []
    for name, criterion in grader.questions().items():
        meanings = criterion.levels if isinstance(criterion.levels, dict) else criterion.anchors
        questions.append(f"{name} ({criterion.describe_scale()}): {criterion.ask}")
        questions += [f"  {mark}: {meaning}" for mark, meaning in meanings.items()]
    system = _TASK.format(
        warning=DATA_WARNING,
        told=instructions_of(grader) or "Nothing but the questions.",
        questions="\n".join(questions) or "Each row brings its own questions.",
    )
    written = writer.write(system, writer.fit(cases), _CLOSING)
    texts = (text for case in cases for text in case.values())
    return without_quotations(as_plain_text(written), texts, allowed=system)


def without_quotations(written: str, texts: Iterable[str], allowed: str = "") -> str:
    """Drop each sentence that holds a run of words, a whole short text or an identifier from `texts`."""
    banned: set[tuple[str, ...]] = set()
    for words in map(_words, texts):
        banned |= _runs(words, _QUOTED_WORDS) | {(word,) for word in words if _IDENTIFIER.match(word)}
        banned |= {words} if 4 <= len(words) < _QUOTED_WORDS else set()

    def all_runs(text: str) -> set[tuple[str, ...]]:
        return {run for size in range(1, _QUOTED_WORDS + 1) for run in _runs(_words(text), size)}

    banned -= all_runs(allowed)
    lines, length = [], 0
    for line in written.splitlines():
        kept = " ".join(
            sentence for sentence in _SENTENCE.split(line) if banned.isdisjoint(all_runs(sentence))
        )
        if kept.strip("-* ") and (length := length + len(kept)) < 20 * WORDS:
            lines.append(kept.rstrip())
    return "\n".join(lines)


def with_guidelines(text: str, name: str, guidelines: str) -> str:
    """A rubric's text, with these guidelines in place of any earlier ones for the metric `name`."""
    metric: Metric = parse_rubric(text).metrics[name]
    prompt = getattr(metric.spec, "prompt", None)
    # Nothing is ever added to a rubric's own prompt when it is sent, so the guidelines go into its text.
    path = ["metrics", name, metric.grader, *(("prompt", "system") if prompt else ("instructions",))]
    own = ((prompt.system if prompt else getattr(metric.spec, "instructions", None)) or "").partition(
        HEADING
    )[0]
    return set_text(text, path, f"{own.rstrip()}\n\n{HEADING}\n{guidelines}".lstrip())


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _runs(words: tuple[str, ...], size: int) -> set[tuple[str, ...]]:
    return {words[start : start + size] for start in range(len(words) - size + 1)}
