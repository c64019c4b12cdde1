"""A scorer for Inspect, which finds it by entry point as `judge_service/rubric`."""

from math import nan
from typing import Any

from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState


@scorer(metrics=[mean(), stderr()])  # type: ignore[untyped-decorator]
def rubric(
    name: str,
    url: str | None = None,
    metrics: str | list[str] | None = None,
    judge: str | None = None,
    no_images: bool = False,
    begins_in_thinking: bool | None = None,
) -> Scorer:
    """Make an Inspect scorer from a rubric.

    Inspect writes these arguments into its log, so keys come from the environment alone.

    Args:
        name: A rubric's name or path.
        url: The address of a service to score through. By default, scoring is done in this process.
        metrics: The names of the metrics to run. By default, all of them.
        judge: The judge's model. By default, `JUDGE_MODEL`, or the service's own.
        no_images: Judge the text alone.
        begins_in_thinking: Whether an output is thinking until it closes the tag.

    Returns:
        A scorer whose values are the rubric's scores. A sample that could not be scored is left unscored.

    Raises:
        InputError: The rubric or an option is not valid.
    """
    # Inspect imports this module at every start, whether or not the scorer is used.
    from judge_service.integrations.backend import Backend

    options = {"metrics": metrics, "judge": judge, "no_images": no_images}
    backend = Backend(name, url, options | {"begins_in_thinking": begins_in_thinking})

    async def score(state: TaskState, target: Target) -> Score:
        (result,) = await backend.results([_sample(state, target)])
        answer = next((metric.answer for metric in result.metrics.values() if metric.answer), None)
        details = {
            "answer": answer,
            "metadata": result.model_dump(mode="json", include={"metrics", "kind", "setup"}),
        }
        if result.score is None:
            # This is what `Score.unscored` stores, but Inspect has that method only from 0.3.214.
            return Score(value=nan, explanation=result.reason, **details)
        return Score(value=result.score, explanation=result.explanation, **details)

    return score


def _sample(state: TaskState, target: Target) -> dict[str, Any]:
    # After a shuffle, Inspect rewrites the output to the options' first order, which the target is in too.
    choices = [
        choice.value for choice in sorted(state.choices or (), key=lambda choice: choice.original_position)
    ]
    targets = [text for text in target if text.strip()]
    given, output = _conversation(state)
    return {
        "id": state.sample_id,
        "input": given,
        "choices": choices or None,
        "output": None if state.output.error else output,
        "reasoning": _reasoning(state),
        "finish_reason": state.output.stop_reason if state.output.choices else None,
        "target": targets[0] if len(targets) == 1 else targets or None,
        "metadata": state.metadata,
    }


def _reasoning(state: TaskState) -> str | None:
    """The thinking that Inspect has already taken out of the completion."""
    content = state.output.message.content if state.output.choices else ""
    parts = [] if isinstance(content, str) else content
    return (
        "\n".join(part.reasoning for part in parts if part.type == "reasoning" and not part.redacted) or None
    )


def _conversation(state: TaskState) -> tuple[Any, Any]:
    """The input and the output. If tools were used, they are all the messages, cut at the last reply."""
    completion = state.output.completion
    if not any(map(_calls_a_tool, state.messages)):
        return state.input if isinstance(state.input, str) else list(map(_plain, state.input)), completion
    turns = list(map(_plain, state.messages))
    last = max(index for index, turn in enumerate(turns) if turn["role"] == "assistant")
    if completion and completion != state.messages[last].text:  # A solver set it, and Inspect scores that.
        turns[last]["content"] = completion
    return turns[:last] or None, turns[last:]


def _calls_a_tool(message: Any) -> bool:
    """A tool that the provider runs itself, such as a web search, is a part of the content."""
    parts = [] if isinstance(message.content, str) else message.content
    return bool(getattr(message, "tool_calls", None)) or any(part.type == "tool_use" for part in parts)


def _plain(message: Any) -> dict[str, Any]:
    fields = {"role", "content", "tool_calls", "tool_call_id", "error"}
    return dict(message.model_dump(mode="json", include=fields, exclude_none=True))
