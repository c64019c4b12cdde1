"""How a command's judge calls are made: live, through files, or in a provider's batches."""

import json
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from judge_service.cli.options import name_option
from judge_service.cli.terminal import SOME_ERRORS, STOPPED, note, say_json
from judge_service.errors import GradingError, InputError
from judge_service.files import check_outputs, write_whole
from judge_service.judge import Panel
from judge_service.judge.backends.batch_format import holds_replies, read_replies
from judge_service.judge.backends.batches import Batches, fetch_if_ended, pending_batches
from judge_service.judge.backends.counting import CallCounter
from judge_service.judge.backends.files import DeferredCalls, ScoreAll
from judge_service.report.display import count
from judge_service.settings import Settings

_GO_ON = (
    "Run the same command again to go on: it picks up any batch that was submitted, and pays nothing twice."
)


class CallRoute:
    """Takes the options of `options.ROUTE`. A command scores with `panel`, inside `answering`.

    In a dry run, the panel hands its calls to `counter`.
    """

    def __init__(
        self,
        settings: Settings,
        dry_run: bool = False,
        *,
        batch: bool = False,
        requests: Path | None = None,
        replies: Sequence[Path] = (),
        same_model: Sequence[str] = (),
        pay_again: bool = False,
        writer: str | None = None,
    ) -> None:
        if sum(map(bool, (batch, requests, replies))) > 1:
            raise InputError("--batch, --requests and --replies exclude each other", "give one of them")
        if dry_run and (requests or replies):
            raise InputError("--dry-run writes no requests and reads no replies", "go without it")
        if batch and settings.offline:
            raise InputError("--batch calls the judge", "go without {JUDGE_OFFLINE}")
        if same_model and not replies:
            raise InputError("--same-model is about the replies in a file", "give it with --replies")
        if pay_again and (batch or replies):
            raise InputError("--pay-again is for live calls and --requests", "go without it")
        self._pay_again = pay_again
        self._requests, self._reply_files = requests, list(replies)
        self._calls: DeferredCalls | None = None
        self._batches: Batches | None = None
        self.counter = CallCounter(settings, as_batch=batch) if dry_run else None
        if batch or requests or replies:
            self._replies = read_replies(replies)
            self._calls = DeferredCalls(settings, self._replies.lines, same_model)
        self.panel = self._calls.panel if self._calls and not dry_run else Panel(settings, self.counter)
        if self._calls:
            if writer:  # Its calls get a file or a batch of their own.
                from judge_service.authoring.writer import Writer

                (judge,) = Writer(self._calls.panel, writer).panel.judges
                self._calls.judges += [judge] * (judge not in self._calls.judges)
            self._batches = Batches(self._calls, note) if batch else None

    def check_outputs(self, outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
        """As `files.check_outputs`, with this route's own files among them."""
        check_outputs([*outputs, *self._request_files()], [*inputs, *self._reply_files])
        for path in filter(holds_replies, self._request_files()):
            hint = "read them with --replies, or choose another name"
            raise InputError(f"{path} holds replies, which --requests would overwrite", hint)

    def check_pending_batches(self) -> None:
        """See to the calls that an earlier run left in a batch, before this one can pay for them again.

        A live run takes the replies of the batches that have ended. A run that would make or write a call
        that is in another batch stops there.
        """
        if (self._batches and not self.counter) or self._reply_files or self.panel.settings.offline:
            return
        awaited = set()
        for batch in pending_batches(self.panel):
            if not (self.counter or self._requests) and fetch_if_ended(batch, self.panel):
                note(f"Fetched batch {batch.batch_id}, which an earlier run submitted.")
            else:
                awaited.update(batch.custom_ids)
        if awaited and not self._pay_again:
            note(
                f"An earlier run left {count(len(awaited), 'call')} to this judge in a batch. "
                "Add --batch to fetch their replies."
            )
            self.panel.pool.backend.awaited = awaited

    @contextmanager
    def answering(self, score_all: ScoreAll, as_json: bool = False) -> Iterator[None]:
        """Get the replies that the block will score with. With --requests, write the calls and exit.

        Args:
            score_all: Scores every row with `panel`, and reports nothing. It is called once a round.
            as_json: Say as JSON which files of requests were written.
        """
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if self._calls and self._requests:
            self._write_requests(self._calls, score_all, as_json)
            raise typer.Exit
        if self._batches:
            try:
                self._batches.answer_all(score_all)
            except GradingError as error:
                note(f"error: {error.describe(name_option)}\n{_GO_ON}")
                raise typer.Exit(STOPPED) from None
            except KeyboardInterrupt:
                note(f"Interrupted. {_GO_ON}")
                raise
        if self._reply_files and (damaged := self._replies.damaged):
            note(f"Warning: left out {count(len(damaged), 'damaged line')}. The first: {damaged[0]}")
        yield
        if self._calls and (unread := self._calls.keep_unread_replies()):
            note(
                f"Warning: {count(len(unread), 'custom id')} in the replies matched no call here. "
                "They serve a run with the same samples, rubric, judge, URL and options as with --requests. "
                f'The first: "{unread[0][:80]}"'
            )

    def _request_files(self) -> list[Path]:
        """A file holds one model's calls. Each judge keeps its file from round to round."""
        if not (self._calls and (first := self._requests)):
            return []
        numbers = range(2, len(self._calls.judges) + 1)
        return [first, *(first.with_name(f"{first.stem}-{number}{first.suffix}") for number in numbers)]

    def _write_requests(self, calls: DeferredCalls, score_all: ScoreAll, as_json: bool) -> None:
        if errors := calls.collect(score_all):
            note(f"{count(len(errors), 'sample')} cannot be scored. The first: {errors[0]}")
        written = []
        for judge, path in zip(calls.judges, self._request_files(), strict=True):
            own = [wanted for wanted in calls.wanted.values() if wanted.judge.endpoint == judge.endpoint]
            with write_whole(path) as file:
                file.writelines(calls.line(wanted).decode() for wanted in own)
            written.append({"file": str(path), "judge": judge.endpoint.name, "calls": len(own)})
            note(f"Wrote {count(len(own), 'call')} for {judge.endpoint.name} to {path}.")
        if as_json:
            say_json(json.dumps({"calls": len(calls.wanted), "files": written}, indent=2))
        if calls.wanted:
            note("Have them answered, then run this command with --replies FILE in place of --requests.")
        elif not errors:
            note("No call is needed: score without --requests.")
        elif len(errors) < calls.samples:
            note("No call was written, because the samples that can be scored need none.")
        else:
            note("No call was written, because no sample can be scored.")
            raise typer.Exit(SOME_ERRORS)
