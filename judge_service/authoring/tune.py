"""Turning labels into a better rubric, and measuring the gain on rows that played no part in it."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from judge_service.attempts import Attempt
from judge_service.authoring.guidelines import WORDS, with_guidelines, write_guidelines
from judge_service.authoring.held_out import Hit, choose_held_out, group_rows, measure_gain
from judge_service.authoring.writer import Case, Writer
from judge_service.calibration.calibrate import failure_figures
from judge_service.calibration.labelled_runs import Joined, LabelKey, LabelledRun, join_labels
from judge_service.calibration.labels import SCORE, LabelsFile, id_text
from judge_service.calibration.levels import Placed, placed
from judge_service.calibration.review_cards import Given, ReviewCard
from judge_service.errors import GradingError, InputError
from judge_service.report.display import count
from judge_service.report.summary import Interval
from judge_service.result import Omittable, Result, Usage
from judge_service.rubric import Rubric, parse_rubric
from judge_service.rubric.edits import append_item
from judge_service.sample import Id, Sample
from judge_service.scorer import Scorer

# In a dry run, this stands for guidelines that are not written yet.
_UNWRITTEN = "- " + "guideline " * WORDS

_Placed = dict[LabelKey, Placed]


class HeldOut(BaseModel):
    """The rows that the writer never saw. `before` and `after` are agreements with their labels."""

    ids: list[Id]
    n: int = Field(description="Labels on rows that both rubrics scored.")
    before: float
    after: float
    change_ci95: Interval
    mended: int
    broken: int
    commonest: float = Field(description="The agreement of always giving the commonest label.")
    f1_before: Omittable[float] = Field(None, description="Of finding the failures, with yes-or-no labels.")
    f1_after: Omittable[float] = None


class Tuning(BaseModel):
    improved: bool
    held_out: HeldOut
    tuned_on: int = Field(description="The rows that the guidelines were written from.")
    more_labels: int = Field(description="About how many more labels would settle whether there is a gain.")
    guidelines: dict[str, str]
    usage: Usage
    warnings: list[str]
    rubric: str = Field(exclude=True)


@dataclass
class Tuner:
    """One round of tuning.

    Attributes:
        text: The rubric as its author wrote it.
        scorer_for: Makes the scorer of a rubric, with the judges that are to be tuned.
        held_share: The share of the rows to hold out.
        examples: How many of the rows that the judge got wrong to add as worked examples.
        is_dry: Whether the scorers only count their calls. Made-up marks then stand in for verdicts.
        on_step: Is told of each step as it begins, and of how many rows it has.
    """

    text: str
    scorer_for: Callable[[Rubric], Scorer]
    writer: Writer
    labels: LabelsFile
    metric: str | None = None
    split_by: str | None = None
    seed: int = 0
    held_share: float = 0.5
    examples: int = 0
    is_dry: Callable[[], bool] = bool
    on_step: Callable[[str, int], None] = lambda step, rows: None

    def run(self, attempts: Iterable[Attempt]) -> Generator[Result, None, Tuning | None]:
        """Yield each result as it is scored, and return the outcome. A dry run has none.

        Raises:
            GradingError: A step cannot be finished, as when its replies are still to come.
            InputError: The labels do not fit the rows, or nothing can be tuned.
        """
        scorer = self.scorer_for(parse_rubric(self.text))
        judged = [name for name, setup in scorer.grading.setup.metrics.items() if setup.judge == "always"]
        if not judged:
            raise InputError(
                f"{scorer.rubric.name} has no `judge` or `versus` metric, so there is nothing to tune",
                "the prompt of `fallback: judge` is fixed, so to tune short answers, start from simpleqa",
            )
        rows = [row for row in attempts if id_text(row.id) in self.labels.ids and isinstance(row.row, Sample)]
        if not rows:
            raise InputError("no label has the id of a sample", "give the file that the labels were made for")
        groups, held = self._split(rows, scorer)
        held_rows = [row for row in rows if groups[id_text(row.id)] in held]

        self.on_step("Scoring the labelled rows", len(rows))
        before = yield from _scored(scorer, rows)
        seen = [result for result in before if groups[id_text(result.id)] not in held]
        self.on_step("Writing guidelines", 0)
        text, guidelines = self._rewritten(scorer, judged, seen)

        self.on_step("Scoring the held-out rows with them", len(held_rows))
        after = yield from _scored(self.scorer_for(parse_rubric(text)), held_rows)
        if self.is_dry():
            return None
        usage = self.writer.usage.model_copy()
        for result in (*before, *after):
            usage.add(result.usage)
        unseen = [result for result in before if groups[id_text(result.id)] in held]
        return self._outcome(unseen, after, groups, len(seen), guidelines, usage, text)

    def _split(self, rows: Sequence[Attempt], scorer: Scorer) -> tuple[dict[str, str], set[str]]:
        """Each id's group, and the groups that are held out."""
        samples = [
            row.row.model_copy(update={"id": id_text(row.id)}) for row in rows if isinstance(row.row, Sample)
        ]
        shown = [name for setup in scorer.grading.setup.metrics.values() for name in setup.shows or ()]
        names = group_rows(samples, self.split_by, shown)
        groups = {str(sample.id): name for sample, name in zip(samples, names, strict=True)}
        return groups, choose_held_out(names, self.held_share, self.seed)

    def _rewritten(self, scorer: Scorer, judged: list[str], seen: list[Result]) -> tuple[str, dict[str, str]]:
        """The tuned rubric's text, and its guidelines by metric. Only the rows in `seen` are read."""
        text, guidelines = self.text, {}
        if self.is_dry():  # There are no marks yet, so the cost is estimated from the rows' texts alone.
            labelled: dict[str, list[list[Joined]]] = {
                name: [[Joined(0, 0, row, name)] for row in seen] for name in judged
            }
            levels: _Placed = {}
        else:
            run = LabelledRun("", seen, self.labels)
            join_labels([run], self.labels, self.metric, for_tuning=True)
            labelled, levels = _by_metric(run, judged), placed([run])[0]
        if not labelled:
            raise InputError(f"no label is about {' or '.join(judged)}", "label what the judge marks")
        wrong = {(id_, attempt) for (id_, attempt, *_), (label, score) in levels.items() if label != score}
        for name, rows in labelled.items():
            grader = scorer.grading.graders[name]
            # If not all rows fit in the prompt, those that the judge got wrong teach the most.
            rows.sort(key=lambda pairs: (id_text(pairs[0].result.id), pairs[0].result.attempt) not in wrong)
            cards = [ReviewCard(pairs[0].result, {name: grader}, swapped=False) for pairs in rows]
            cases = [_case(card, name, pairs) for card, pairs in zip(cards, rows, strict=True)]
            if written := write_guidelines(self.writer, grader, cases) or _UNWRITTEN * self.is_dry():
                text, guidelines[name] = with_guidelines(text, name, written), written
            for card, pairs in list(zip(cards, rows, strict=True))[: min(self.examples, len(wrong))]:
                text = _with_example(text, name, card, pairs)
        return text, guidelines

    def _outcome(
        self,
        before: list[Result],
        after: list[Result],
        groups: dict[str, str],
        tuned_on: int,
        guidelines: dict[str, str],
        usage: Usage,
        text: str,
    ) -> Tuning:
        runs = [LabelledRun(name, run, self.labels) for name, run in (("before", before), ("after", after))]
        warnings = join_labels(runs, self.labels, self.metric, for_tuning=True)
        old, new = placed(runs)
        # A row that only the tuned rubric fails to score counts against it.
        hits = [
            Hit(groups[key[0]], key[2], label, label == score, key in new and new[key][0] == new[key][1])
            for key, (label, score) in old.items()
        ]
        gain, f1 = (
            measure_gain(hits),
            [_f1(run, levels) for run, levels in zip(runs, (old, new), strict=True)],
        )
        if not guidelines:
            warnings.append(
                "the writer gave no guideline that could be kept, so the instructions are unchanged"
            )
        if unjudged := sum(not _has_verdict(result) for result in before):
            warnings.append(
                f"{count(unjudged, 'held-out row')} got no verdict, as an empty reply does, "
                "so no guideline can change them"
            )
        held_out = HeldOut(
            ids=list(dict.fromkeys(result.id for result in before)),
            n=len(hits),
            before=sum(hit.before for hit in hits) / len(hits),
            after=sum(hit.after for hit in hits) / len(hits),
            change_ci95=gain.ci95,
            mended=sum(hit.after > hit.before for hit in hits),
            broken=sum(hit.after < hit.before for hit in hits),
            commonest=gain.commonest,
            f1_before=f1[0],
            f1_after=f1[1],
        )
        return Tuning(
            improved=gain.improved,
            held_out=held_out,
            tuned_on=tuned_on,
            more_labels=round(gain.more_labels / self.held_share * len(before) / len(hits)),
            guidelines=guidelines,
            usage=usage,
            warnings=warnings,
            rubric=text,
        )


def _scored(scorer: Scorer, rows: list[Attempt]) -> Generator[Result, None, list[Result]]:
    results = []
    for result in scorer.stream(iter(rows)):
        results.append(result)
        yield result
    if waiting := [
        result for result in results if any(metric.kind == "not_cached" for metric in result.metrics.values())
    ]:
        raise GradingError("not_cached", f"{count(len(waiting), 'row')} of this step have no verdict yet")
    if all(result.status == "error" for result in results):
        raise InputError(f"no labelled row can be scored: {results[0].reason}")
    return results


def _has_verdict(result: Result) -> bool:
    return any(metric.evidence and metric.evidence.verdicts for metric in result.metrics.values())


def _by_metric(run: LabelledRun, judged: list[str]) -> dict[str, list[list[Joined]]]:
    """For each judged metric that has labels, the labels of each of its rows. The score's count for all."""
    found: defaultdict[str, defaultdict[Any, list[Joined]]] = defaultdict(lambda: defaultdict(list))
    for key, pair in run.joined.items():
        for name in judged:
            counts_in_score = pair.subject == SCORE and pair.result.setup.metrics[name].weight
            evidence = pair.result.metrics[name].evidence
            if (counts_in_score or pair.subject.partition(".")[0] == name) and evidence and evidence.verdicts:
                found[name][key[:2]].append(pair)
    return {name: list(rows.values()) for name, rows in found.items()}


def _case(card: ReviewCard, metric: str, pairs: list[Joined]) -> Case:
    """What the judge saw of a row, what it said, and what the labellers said."""
    case = {text.title: text.text for text in card.texts(metric)}
    for pair in pairs:
        criterion, subject = pair.criterion, pair.subject.strip("()")
        about = f"{subject}, {pair.labeller}" if pair.labeller else subject
        if criterion and criterion.ask:
            case[f"The question {subject}"] = criterion.ask
        case[f"The judge on {subject}"] = f"{pair.judged.name or _in_words(pair, pair.score)}. {pair.reason}"
        case[f"The label on {about}"] = pair.label_name or _in_words(pair, pair.label)
        if pair.note:
            case[f"The labeller's note on {about}"] = pair.note
    return case


def _in_words(pair: Joined, value: float) -> str:
    if pair.is_preference:
        return "A is better" if value > 0.5 else "B is better" if value < 0.5 else "a tie"
    criteria = [own for metric in pair.result.metrics.values() for own in (metric.criteria or {}).values()]
    criterion = pair.criterion or (
        criteria[0] if len(criteria) == 1 and not criteria[0].lower_is_better else None
    )
    if criterion is None:
        return f"{value:.2f}, where 1 is best and a pass is {pair.result.setup.pass_mark:g}"
    marks = criterion.named_marks or ({"yes": 1, "no": 0} if criterion.max == 1 else {})
    if value == pair.label == 0 and pair.step is None and len(marks) > 2:
        return "a fail, with no level named"
    names = [name for name, own in marks.items() if abs(own - value) < 1e-6]
    # A mark from probabilities lies between the names. Given numbers, a small writer invents a scale.
    if marks and not names:
        return f"nearest to {min(marks, key=lambda name: abs(marks[name] - value))}"
    return " or ".join(names) or f"{value * criterion.max:.3g} of {criterion.max:g}"


def _with_example(text: str, metric: str, card: ReviewCard, pairs: list[Joined]) -> str:
    grader = parse_rubric(text).metrics[metric].judge
    if grader is None or grader.prompt:
        raise InputError(f'the metric "{metric}" can have no worked examples', "go without {examples}")
    # A label of the metric or of the score is one of its criterion, if it has only one.
    only = next(iter(grader.criteria)) if len(grader.criteria) == 1 else None
    labels: dict[str, Given] = {}
    for pair in pairs:
        if pair.criterion:
            labels[pair.subject.partition(".")[2]] = pair.label_name or pair.label
        elif only:
            value = 1 - pair.label if grader.criteria[only].lower_is_better else pair.label
            labels[only] = pair.label_name or value
    example = card.worked_example(metric, labels, " ".join(dict.fromkeys(pair.note for pair in pairs)))
    return (
        append_item(text, ["metrics", metric, "judge", "worked_examples"], example)
        if "marks" in example
        else text
    )


def _f1(run: LabelledRun, levels: _Placed) -> float | None:
    pairs = [run.joined[key] for key in levels]
    is_yes_or_no = {level.value for both in levels.values() for level in both} <= {0, 1}
    return (
        failure_figures(pairs, list(levels.values()))["f1"]
        if is_yes_or_no and not pairs[0].is_preference
        else None
    )
