"""The judges of a run: how a question is turned into prompts, and which judge is asked each prompt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from judge_service.errors import GradingError, InputError
from judge_service.execution.loop import gather
from judge_service.judge.accounts import NO_ACCOUNT, Account
from judge_service.judge.backends.base import Backend
from judge_service.judge.cache import cache_key
from judge_service.judge.call import Call
from judge_service.judge.endpoint import find_endpoint
from judge_service.judge.pipeline import Judge
from judge_service.judge.pool import JudgePool
from judge_service.judge.prompts.format1 import write_format1_prompt
from judge_service.judge.prompts.format2 import write_one_token_prompt, write_reasoned_prompt
from judge_service.judge.prompts.prompt import Prompt, Question
from judge_service.judge.reply import minority_share
from judge_service.result import Usage, Verdict
from judge_service.settings import Settings

SET_A_JUDGE = "set one with {JUDGE_MODEL}, such as openai/gpt-6-luna, or local for one on this machine"
DEFAULT_ESCALATE_BELOW = 0.8


class Panel:
    """The judges in `settings.model`, each of which is asked each prompt `repeats` times.

    Args:
        settings: The judges, and how to ask them.
        via: The backend that answers the calls, which by default makes them live. If another panel's pool is
            given instead, this panel shares that panel's backend, limits and budget.
        format_version: The rubric's format version, which decides the wording of the prompts.
        account: The account that pays for the calls and owns their verdicts.
    """

    def __init__(
        self,
        settings: Settings,
        via: Backend | JudgePool | None = None,
        format_version: int = 1,
        account: Account = NO_ACCOUNT,
    ) -> None:
        self.settings = settings
        self.account = account
        self.first_repeat = 0
        self.format_version = format_version
        self.pool = via if isinstance(via, JudgePool) else JudgePool(via or Backend(settings))
        self.cache = self.pool.cache
        endpoints = [find_endpoint(name, settings) for name in settings.model]
        strong = find_endpoint(settings.escalate, settings) if settings.escalate and endpoints else None
        with_key = [endpoint for endpoint in (*endpoints, strong) if endpoint and endpoint.key]
        if len({endpoint.url or endpoint.provider for endpoint in with_key}) > 1:
            hint = "unset it, and set each provider's own variable, such as OPENAI_API_KEY"
            raise InputError("JUDGE_API_KEY would be sent to several providers", hint)
        self.judges = [self.pool.judge(endpoint) for endpoint in endpoints]
        self.strong_judge = self.pool.judge(replace(strong, prefers_listed_price=True)) if strong else None
        self.names = [endpoint.name for endpoint in endpoints]
        self.concurrency = max((account.concurrency(judge.limiter) for judge in self.judges), default=1)

        is_local = bool(endpoints) and all(endpoint.local for endpoint in endpoints)
        marks = settings.marks or (
            "probability" if strong or (is_local and format_version > 1) else "reasoned"
        )
        split = any(endpoint.split for endpoint in endpoints) if settings.split is None else settings.split
        self.split = split or marks == "probability"
        below = DEFAULT_ESCALATE_BELOW if settings.escalate_below is None else settings.escalate_below
        self.asking = settings.asking(
            split=self.split, marks=marks, escalate=strong and strong.name, escalate_below=strong and below
        )

    def for_format(self, format_version: int) -> "Panel":
        """Return a panel of the same judges for a rubric of this format."""
        return (
            self
            if format_version == self.format_version
            else Panel(self.settings, self.pool, format_version, self.account)
        )

    def max_calls(self, prompts: int) -> int:
        """Return the most calls that this many prompts can need, not counting retries."""
        return prompts * (len(self.judges) * self.asking.repeats + bool(self.strong_judge))

    def recall(self, questions: Sequence[Question], usage: Usage) -> list[list[Verdict]] | None:
        """Return the verdicts for each question, or None unless all are available without waiting."""
        if self.strong_judge or not self.judges:
            return None
        if self.pool.backend.asks_servers and any(judge.server.is_stale for judge in self.judges):
            return None
        hits = Usage()
        answered: list[list[Verdict]] = []
        for question in questions:
            answered.append([])
            for judge, call in self._calls(question, hits):
                if (verdict := self.pool.backend.recall(judge, call)) is None or _minority_share(verdict):
                    return None
                answered[-1].append(verdict)
        usage.cache_hits += hits.cache_hits
        return answered

    async def ask(self, question: Question, usage: Usage) -> list[Verdict]:
        """Return the verdicts of every judge.

        If one judge fails, the whole question fails, because a smaller panel would measure something
        different.
        """
        if not self.judges:
            raise GradingError("no_judge", "the rules cannot decide this, and there is no judge", SET_A_JUDGE)
        calls = self._calls(question, usage)
        if not self.strong_judge:
            answers = await gather(self._ask_alone(judge, call) for judge, call in calls)
            return [verdict for verdicts in answers for verdict in verdicts]
        verdicts = await gather(self._ask(judge, call) for judge, call in calls)
        return await self._escalate(self.strong_judge, question, verdicts, usage)

    async def _ask(self, judge: Judge, call: Call) -> Verdict:
        if self.pool.backend.asks_servers:
            await judge.server.refresh()
        return await self.pool.ask(judge, call)

    async def _ask_alone(self, judge: Judge, call: Call) -> list[Verdict]:
        """Ask a judge when there is no stronger judge to escalate to.

        The last verdict in the list is the one that counts. Any verdict before it was set aside.
        """
        verdict = await self._ask(judge, call)
        set_aside = []
        if _minority_share(verdict) and judge.endpoint.local:
            # A small model tends to start a sentence instead of giving a mark. llama.cpp lets us write the
            # start of the reply for it. Tokenizers join a space to the word or letter after it, but not to a
            # digit, so the opening ends in a space only if the answers are digits.
            opening = "Answer: " if "0" in (call.prompt.answers or {}) else "Answer:"
            again = self._call(call.prompt, judge, call.repeat, call.usage, opening)
            set_aside.append(verdict.model_copy(update={"escalated": True}))
            verdict = await self._ask(judge, again)
        if share := _minority_share(verdict):
            problem = (
                f"{judge.endpoint.name} gave no usable verdict: "
                f"the allowed marks hold {share} of the probability, and need over half"
            )
            hint = (
                "pass such marks to a stronger judge with {JUDGE_ESCALATE}, or set {JUDGE_MARKS} to reasoned"
            )
            raise GradingError("bad_verdict", problem, hint, [verdict.reply])
        return [*set_aside, verdict]

    async def _escalate(
        self, judge: Judge, question: Question, verdicts: list[Verdict], usage: Usage
    ) -> list[Verdict]:
        """Ask the strong judge about each criterion on which any verdict is unsure.

        For those criteria, only the strong judge's mark counts.
        """
        unsure = {
            name: None
            for verdict in verdicts
            for name, mark in verdict.marks.items()
            if minority_share(mark)
            or (mark.probability is not None and mark.probability < (self.asking.escalate_below or 0))
        }
        spent = Usage()
        prompts = [self._reasoned(_only(question, name)) for name in unsure]
        try:
            strong = await gather(self._ask(judge, self._call(prompt, judge, 0, spent)) for prompt in prompts)
        finally:
            usage.add(spent.model_copy(update={"escalated": spent}))
        marked = (
            verdict.model_copy(update={"escalated": True}) if unsure.keys() & verdict.marks else verdict
            for verdict in verdicts
        )
        return [*marked, *strong]

    def _calls(self, question: Question, usage: Usage) -> Iterator[tuple[Judge, Call]]:
        for prompt in self._prompts(question):
            for judge in self.judges:
                for repeat in range(self.first_repeat, self.first_repeat + self.asking.repeats):
                    yield judge, self._call(prompt, judge, repeat, usage)

    def _prompts(self, question: Question) -> list[Prompt]:
        # A rubric's own prompt is sent as it is, whatever the settings for marks and splitting are.
        if own := question.own_words:
            return [Prompt(question, own.system, own.user, format_version=self.format_version)]
        write = write_one_token_prompt if self.asking.marks == "probability" else self._reasoned
        parts = [_only(question, name) for name in question.criteria] if self.split else [question]
        return list(map(write, parts))

    def _call(self, prompt: Prompt, judge: Judge, repeat: int, usage: Usage, opening: str = "") -> Call:
        key = cache_key(prompt, judge.endpoint.identity + opening, self.asking, repeat)
        return Call(prompt, self.asking, key, repeat, usage, self.account, opening=opening)

    def _reasoned(self, question: Question) -> Prompt:
        # Format 1 has no prompt for a pair, or for a scale that does not start at 0.
        is_new = question.kind == "pair" or any(criterion.min for criterion in question.criteria.values())
        is_format_1 = self.format_version == 1 and not is_new
        return write_format1_prompt(question) if is_format_1 else write_reasoned_prompt(question)


def _minority_share(verdict: Verdict) -> str | None:
    return next(filter(None, map(minority_share, verdict.marks.values())), None)


def _only(question: Question, name: str) -> Question:
    return replace(question, criteria={name: question.criteria[name]})
