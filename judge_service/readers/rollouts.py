"""Reading one rollout, as a trainer or another tool hands it over, into a sample."""

import json
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

from judge_service.conversation import is_message
from judge_service.readers.layouts.cells import options_of
from judge_service.sample import ANSWER_KEYS, INPUT_NAMES

TARGET_NAMES = ("target", "answer", "solution", "ground_truth")


def rollout_sample(output: Any, label: Any, row: Mapping[str, Any], prompt: Any = None) -> dict[str, Any]:
    """A sample with all that a tool knows of one rollout.

    Args:
        output: What the policy wrote.
        label: The target, or an object that holds it beside other fields.
        row: The dataset's other fields, which all become metadata.
        prompt: What the policy was asked, if the tool passes that. Otherwise it is looked for in the row.
    """
    labelled = label_fields(label)
    target, fields = labelled.pop("target"), {**row, **labelled}
    if isinstance(nested := fields.get("metadata"), Mapping):
        fields = {**nested, **fields}
    questions = [_unboxed(fields.get(name)) for name in (*INPUT_NAMES, "input", "raw_prompt")]
    options = [_options(_unboxed(fields.get(name)), target) for name in ("choices", "options")]
    finish_reason, begins = fields.get("finish_reason"), _unboxed(fields.get("begins_in_thinking"))
    return {
        "input": prompt or next(filter(_is_question, questions), None),
        "output": output,
        "target": target,
        "choices": next(filter(_are_options, options), None),
        "finish_reason": finish_reason if isinstance(finish_reason, str) else None,
        "begins_in_thinking": begins if isinstance(begins, bool) else None,
        "metadata": fields,
    }


def label_fields(label: Any) -> dict[str, Any]:
    """A label's `target`, and its other fields if it is an object such as `{"target": ["9", "nine"]}`."""
    label = _decoded(label)
    if not isinstance(label, Mapping):
        return {"target": target_of(label)}
    # Parquet gives every row the keys of all rows, with nulls for those that it lacks.
    fields = {key: value for key, value in label.items() if value is not None}
    name = next((name for name in ANSWER_KEYS if name in fields), "target")
    return fields | label_fields(fields.get(name))


def target_of(label: Any) -> Any:
    """A trainer's label as a target. These tools give a blank label where there is none."""
    label = _unboxed(label)
    parts = label if isinstance(label, list) else [label]
    return label if any(part is not None and str(part).strip() for part in parts) else None


def _decoded(label: Any) -> Any:
    """Decode a label that wraps its answer in JSON text, such as `{"target": "9"}` or `["9"]`.

    Any other JSON text is left as it is, because it may be the answer itself.
    """
    if isinstance(label, str) and label.startswith(('{"', '["')):
        with suppress(ValueError, RecursionError):
            value = json.loads(label)
            is_one_number = isinstance(value, list) and len(value) == 1 and any(map(str.isdigit, value[0]))
            if is_one_number or (isinstance(value, dict) and value.keys() in ({"target"}, {"ground_truth"})):
                return value
    return label


def _unboxed(value: Any) -> Any:
    """Python's own value for one of NumPy's or PyTorch's, in which a dataset's rows arrive."""
    if isinstance(value, Mapping):
        return {key: _unboxed(item) for key, item in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, tuple) else value


def _is_question(value: Any) -> bool:
    is_chat = isinstance(value, list) and all(map(is_message, value))
    return (is_chat or isinstance(value, str)) and bool(value)


def _options(given: Any, target: Any) -> Any:
    """Options in any shape that a file may have. They keep their letters if the target has one too."""
    return given if _are_options(given) and target in given else options_of({"options": given})


def _are_options(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, str | Real) for item in value)
