"""What people call the columns of a table."""

import unicodedata
from functools import lru_cache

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
        "answer_index answer_idx",
        "label",
        "labels",
        "solution",
    ],
    "input": ["input", "question soru 问题 题目", "problem", "prompt", "instruction", "query", "messages"],
    "choices": ["choices", "options seçenekler şıklar 选项"],
    "reasoning": ["reasoning", "reasoning_content gerekçe", "thinking"],
    "finish_reason": ["finish_reason", "stop_reason"],
    "images": ["images", "image", "image_url image_urls", "image_path image_paths"],
}


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without case, accents or separators, so that `Model Output` is `model_output`."""
    letters = unicodedata.normalize("NFKD", name).lower().replace("ı", "i")
    return "".join(filter(str.isalnum, letters))


NAMES = {field: [set(map(fold, rank.split())) for rank in ranks] for field, ranks in _RANKED.items()}
KNOWN = frozenset(name for ranks in NAMES.values() for rank in ranks for name in rank)
