"""The rule for a reply that only passes judgement on the options."""

from typing import get_args

from judge_service.extract.choice.markers import Claim, is_hypothetical
from judge_service.extract.choice.mentions import Opinion, mentions_in, opinion
from judge_service.extract.choice.reply import REACH, Reply, Span


def verdict(reply: Reply) -> Claim | None:
    """The one option that a review calls right, or calls wrong where the question asks for that."""
    opinions = _opinions(reply)
    picked = _singled_out(reply, {letter: said for letter, (said, _) in opinions.items()})
    if not picked or (len(picked) > 1 and not reply.options.several):
        return None
    spans = [opinions[letter][1] for letter in picked]
    claim = Claim(picked, (min(spans)[0], max(spans)[1]))
    judged = sum(said is not None for said, _ in opinions.values())
    cut_off = not reply.finished and judged < len(reply.options.letters) and len(reply.text) > REACH
    return None if cut_off or reply.gives_up(claim.span[1]) or is_hypothetical(reply, claim) else claim


def _opinions(reply: Reply) -> dict[str, tuple[Opinion | None, Span]]:
    """The last opinion of each option that is mentioned, and where it is."""
    mentions = [mention for mention in mentions_in(reply) if not mention.found.undecided]
    limits = [mention.found.start for mention in mentions[1:]] + [len(reply.text)]
    opinions: dict[str, tuple[Opinion | None, Span]] = {}
    for mention, limit in zip(mentions, limits, strict=False):
        said = opinion(reply, mention, limit)
        for letter in mention.found.letters:
            if said or letter not in opinions:
                opinions[letter] = said, (mention.found.start, reply.sentence_end(mention.found.end))
    return opinions


def _singled_out(reply: Reply, opinions: dict[str, Opinion | None]) -> str:
    chosen, right, wrong, unjudged = (
        "".join(letter for letter in opinions if opinions[letter] == said)
        for said in (*get_args(Opinion), None)
    )
    if chosen or not (right or wrong):
        return chosen
    left_over = unjudged if len(unjudged) == 1 and len(opinions) == len(reply.options.letters) else ""
    if reply.asks_for_the_wrong_one and (wrong or len(right) > 1):
        return wrong or left_over
    return right or left_over
