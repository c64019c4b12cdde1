import pytest

from judge_service.extract.answer.find import find_answer


@pytest.mark.parametrize(
    ("reply", "rule", "answer"),
    [
        (r"So $\boxed{\frac{1}{2}}$.", "boxed", r"\frac{1}{2}"),
        (r"\boxed{\{1, 2\}}", "boxed", r"\{1, 2\}"),
        (r"\boxed{\boxed{7}}", "boxed", "7"),
        (r"\boxed{\text{Answer: } 7}", "boxed", r"\text{Answer: } 7"),
        (r"\boxed{5}. Wait, that is off by two. \boxed{7}", "boxed", "7"),
        (r"\boxed{5}. Wait, I slipped. The answer is 7.", "phrase", "7"),
        (r"\boxed{7}. I checked that the answer is correct.", "boxed", "7"),
        (r"\boxed{7}, and not \boxed{5}", "boxed", "7"),
        (r"\boxed{7}. Put your answer in \boxed{}.", "boxed", "7"),
        (r"\boxed{7} and then \boxed{8", "boxed", "7"),
        ("\\boxed{7}\n\\boxed{7}", "boxed", "7"),
        ("Step 1 gives \\boxed{3}.\nStep 2 doubles it: \\boxed{6}", "boxed", "6"),
        ("## Final Answer\nAfter all that work we get\n$$\\boxed{7}$$", "boxed", "7"),
        ("## 推理过程\n2 组\n\n## 最终答案\n\n**12**\n\n验证略。", "label", "12"),
        ("#### Final Answer\n12", "label", "12"),
        ("## Final answer\r\n12\r\n", "label", "12"),
        ("**Final Answer:**\n\\[\nx = 3\n\\]\nDone.", "label", "\\[\nx = 3\n\\]"),
        ("Final answer: The total is:\n\n12", "label", "12"),
        ("**Answer**: 12. It took 3 steps.", "label", "12"),
        ("Answer: St. Louis", "label", "St. Louis"),
        ("Answer: Dr. Who", "label", "Dr. Who"),
        ("Answer: Mrs. Doubtfire", "label", "Mrs. Doubtfire"),
        ("Answer: 5!", "label", "5!"),
        ('{"steps": "2 + 2", "answer": "4", "confidence": 9}', "label", "4"),
        ('{"final_answer": 4.5, "confidence": 9}', "label", "4.5"),
        ("Answer: 7\nThe format was ANSWER: $ANSWER", "label", "7"),
        ("Answer: 7\nAnswer: <your answer>", "label", "7"),
        ("【答案】12", "label", "12"),
        ("答：共有12种。", "label", "共有12种"),
        ("Réponse : 12", "label", "12"),
        ("Ответ: 12", "label", "12"),
        ("The answer is 12, because 3 * 4 = 12.", "phrase", "12"),
        ("The final answer is $12$. I hope it is correct.", "phrase", "$12$"),
        ("The answer is 12. If the answer is 13, it fails.", "phrase", "12"),
        ("所以答案是12。下面验证3次。", "phrase", "12"),
        ("Hesaplayınca cevap 12'dir.", "phrase", "12'dir"),
        ("정답은 12입니다.", "phrase", "12입니다"),
        ("<answer> 12 </answer>", "tag", "12"),
        ("<answer>\nThe answer is 12\n</answer>", "phrase", "12"),
        ("2 * 9 = 18\n#### 18\n\nQuestion: And 2 + 2?\nAnswer: 4\n#### 4", "hashes", "18"),
        ("Question: What is 2 + 2?\nAnswer: 4", "label", "4"),
        ("Answer: She sells 9 eggs.\nThat is 9 * 2 = 18.\n#### 18", "hashes", "18"),
        ("<think>\\boxed{1}</think> 42\n", "bare", "42"),
        ("New York City.", "bare", "New York City"),
        ("No, the picture shows 2 dogs and a cat on a sofa.", "opening", "No"),
        ("She sells 9 eggs.\n\nSo she makes **$18** a day.", "conclusion", "$18"),
        ("Half is 8.\nTherefore, he pays **$64** for the 16 glasses.", "conclusion", "$64"),
        ("40 + 24 = 64.\nSo he pays $64 for the 16 glasses.", "conclusion", "$64"),
        ("9 * 2 = <<9*2=18>>18\nJanet makes $18 every day.", "conclusion", "$18"),
        ("We add them.\nSo the total is 3 + 4 = 7 bolts.", "conclusion", "7"),
        ("We divide.\nThus the chance is \\(\\frac{2}{3}\\).", "conclusion", r"\(\frac{2}{3}\)"),
        ("We compare.\nTherefore, the winner is **Alice**.", "conclusion", "Alice"),
        ("We add.\nSo the total is:\n\n$120$", "conclusion", "$120$"),
        ("先算乘法。所以一共有12种。", "conclusion", "12"),
        ("Önce çarparız. Dolayısıyla toplam 12 elma kalır.", "conclusion", "12"),
    ],
)
def test_the_final_answer_is_read(reply, rule, answer):
    found = find_answer(reply)
    assert (found.rule, found.text) == (rule, answer)
    assert reply[slice(*found.span)].endswith(answer)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "...",
        r"<think>It is \boxed{7}",
        r"\boxed{}",
        "The final answer is",
        "I get 42. I checked it 2 times.",
        "We try a few. So it is 17 or 18.",
        "We try a few. So it is **17**, **18** and **19**.",
        "We try a few. So it is not 18.",
        "We try a few. So she has more than 18 eggs.",
        "We try a few. So is it 18?",
        "We try a few. So 3 boys share 18 eggs.",
        "We try a few. So it is 2^5 in the end.",
        "We try a few. So it is the square root of 5.",
        "#### Step 1\nWe have 3 boxes, and then we go on to count them",
        "Yes. On second thought, having counted them all again, no.",
    ],
)
def test_no_answer_is_guessed(reply):
    assert find_answer(reply) is None
