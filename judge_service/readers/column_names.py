"""The names that people give to columns, and which column of a table holds which field of a sample."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from judge_service.errors import InputError
from judge_service.readers.file_rows import Document

# Each field's names, in ranks. A higher rank wins; two columns of one rank are ambiguous.
_RANKED = {
    "id": [
        "id",
        "question_id qid custom_id problem_id soru_id",
        "sample_id doc_id item_id example_id unique_id uid uuid",
        "task_id",
        "index idx soru_no 编号 序号",
    ],
    "output": [
        "output outputs response responses completion completions generation generations prediction "
        "predictions pred predict reply generated_text generated_answer predicted_answer model_output "
        "generated generated_output generated_response "
        "model_outputs model_response model_answer model_prediction model_reply llm_output llm_response "
        "llm_answer raw_output raw_response actual_output output_text response_text model_cevabı "
        "model_yanıtı çıktı tahmin 模型输出 模型回答 模型答案 输出"
    ],
    "target": [
        "target",
        "targets gold gold_answer golden_answer gold_label ground_truth ground_truth_answer gt gt_answer "
        "correct_answer correct_option correct_choice true_answer right_answer standard_answer reference "
        "references reference_answer expected expected_answer expected_output answer_key ideal "
        "doğru_cevap doğru_yanıt cevap_anahtarı 标准答案 正确答案 参考答案",
        "answer answers cevap 答案",
        "golden_answers gold_answers correct_answers accepted_answers acceptable_answers possible_answers "
        "reference_answers ground_truths",
        "answer_index answer_idx",
        "label",
        "labels",
        "solution",
        "answer_aliases aliases",
    ],
    "input": [
        "input",
        "question soru 问题 题目",
        "problem",
        "prompt",
        "girdi 输入",
        "instruction",
        "talimat 指令",
        "query",
        "messages",
        "user_input",
    ],
    "choices": ["choices", "options seçenekler şıklar 选项"],
    "reasoning": ["reasoning", "reasoning_content gerekçe", "thinking"],
    "finish_reason": ["finish_reason", "stop_reason"],
    "images": ["images", "image", "image_url image_urls", "image_path image_paths"],
}

_OPTION = re.compile(r"(?:option|choice|opt|answer|secenek|sik|选项)?([a-z])|(?:option|choice|opt)(\d\d?)")
INSTRUCTION_NAMES = ("instruction", "instructions", "talimat", "指令")
_NEVER_GUESSED = ("id", "output", "target")
_CITATIONS = ("reference", "references")  # Beside an `answer`, these may only say where it is from.


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """A name without case, accents or separators, so that `Model Output` is `model_output`."""
    letters = unicodedata.normalize("NFKD", name).lower().replace("ı", "i")
    return "".join(filter(str.isalnum, letters))


FIELD_NAMES = {
    field: [set(map(normalize_name, rank.split())) for rank in ranks] for field, ranks in _RANKED.items()
}
KNOWN_NAMES = frozenset(name for ranks in FIELD_NAMES.values() for rank in ranks for name in rank)


class Columns:
    """Finds each field's column.

    The user's mapping comes first, then the layout's fixed columns, then the common names.
    `found` has each field's column or path, and `used` the columns that are not metadata.
    """

    def __init__(
        self,
        document: Document,
        fields: Sequence[str],
        fixed_columns: Mapping[str, str],
        mapping: Mapping[str, str],
        ignored_columns: Iterable[str],
    ) -> None:
        self._document = document
        spelling = {normalize_name(column): column for column in document.columns}
        self.found = {
            field: spelling[normalize_name(name)]
            for field, name in fixed_columns.items()
            if normalize_name(name) in spelling
        }
        for field, path in mapping.items():
            if field in fields:
                self.found[field] = (
                    path if path in document.columns else spelling.get(normalize_name(path), path)
                )
        self.used = {"metadata", *(spelling.get(normalize_name(name), name) for name in ignored_columns)}
        for path in self.found.values():
            self.used |= {path, spelling.get(normalize_name(path.partition(".")[0]), path)}
        for field in fields:
            if field not in self.found and (column := self._find(field)):
                self.found[field] = column
                self.used.add(column)
        self.options = [] if "choices" in self.found else option_columns(self._unused())
        self.used.update(self.options)

    def _unused(self) -> list[str]:
        return [column for column in self._document.columns if column not in self.used]

    def _is_flag(self, column: str) -> bool:
        """Whether the column only says that a row was generated."""
        cells = {str(record.get(column)).lower() for record in self._document.head}
        return normalize_name(column) == "generated" and cells <= {"true", "false", "1", "0", "none", ""}

    def _find(self, field: str) -> str | None:
        for rank in FIELD_NAMES[field]:
            columns = [column for column in self._unused() if normalize_name(column) in rank]
            if field == "target" and any(normalize_name(column) in _CITATIONS for column in columns):
                columns += [column for column in self._unused() if normalize_name(column) == "answer"]
            if len(columns) > 1 and field == "output":
                columns = [column for column in columns if not self._is_flag(column)] or columns
            if len(columns) > 1 and field in _NEVER_GUESSED:
                either = " or ".join(f'"{column}"' for column in columns)
                raise InputError(
                    f"{self._document.name}: {either} could be the {field}", map_hint(field, columns)
                )
            if columns:
                return columns[0]
        return None


def has_output_column(document: Document) -> bool:
    """Whether some column has one of the common names of an output."""
    return not FIELD_NAMES["output"][0].isdisjoint(map(normalize_name, document.columns))


def lists_alternatives(column: str) -> bool:
    """Whether a column's name, such as `answers` or `answer.aliases`, says that any one item is right."""
    name = normalize_name(column)
    return name == "ideal" or name.endswith(("answers", "targets", "references", "truths", "aliases"))


def map_hint(field: str, columns: Iterable[str]) -> str:
    """The hint to map a field to one of these columns."""
    # A brace in a column's name would be read as part of the hint's template.
    names = ("COLUMN" if {"{", "}"} & set(column) else shlex.quote(column) for column in columns)
    return "give " + " or ".join(f"{{map={field}={name}}}" for name in names)


def option_columns(columns: list[str]) -> list[str]:
    """The columns that hold one option each, in order: `A`, `B`, or `option_a`, or `choice1`."""
    found = {
        match[1] or int(match[2]): name
        for name in columns
        if (match := _OPTION.fullmatch(normalize_name(name)))
    }
    for labels in ("abcdefghijklmnopqrstuvwxyz", range(26), range(1, 27)):
        run = []
        for label in labels:
            if label not in found:
                break
            run.append(found[label])
        if len(run) > 1:
            return run
    return []
