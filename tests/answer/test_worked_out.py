import pytest

from judge_service import Scorer
from judge_service.graders.answer.algebra import SympyAlgebra
from judge_service.graders.answer.comparison import Terms
from judge_service.graders.answer.equivalence import check
from tests.answer.test_grader import WITH_JUDGE, grade

# A question, its target, the answers that restate it, and the answers that count.
QUESTIONS = [
    (
        "What is 17 * 23?",
        "391",
        ["17*23", r"23 \cdot 17", "340+51", "782/2", "x = 17*23", "17*23=23*17"],
        ["17*23 = 391", "391.0"],
    ),
    (r"What is $17 \times 23$?", "391", ["17 × 23", "17(23)", "17*23+0"], ["x = 391"]),
    ("What is 17 times 23?", "391", ["17*23"], ["391"]),
    ("Find the product of 17 and 23.", "391", [r"17\times 23"], []),
    ("计算17×23的值。", "391", ["17×23"], []),
    ("17 * 23 = ?", "391", ["17*23"], []),
    ("What is 15% of 80?", "12", [r"0.15 \times 80"], []),
    ("What is 84 / 4?", "21", [r"\frac{84}{4}", "42/2"], []),
    ("What is 100 - 37?", "63", ["100-37"], []),
    ("A hall has 17 rows of 23 seats. How many seats has it?", "391", [], ["17*23"]),
    ("How many subsets has a set of ten things?", "1024", [], ["2^{10}"]),
    ("Let $n = 3 + 7$. How many subsets has a set of n things?", "1024", [], ["2^{10}"]),
    (r"Evaluate \int_0^1 x^2 dx.", "1/3", [r"\int_0^1 x^2 dx", r"\int_0^1 t^2\,dt"], [r"\frac13", "0.333"]),
    ("Find the area under the parabola.", "1/3", [r"\int_0^1 x^2 dx"], []),
    ("Differentiate x^3.", "3x^2", [r"\frac{d}{dx} x^3"], [r"3 \cdot x^2"]),
    ("Find the limit.", "1", [r"\lim_{x \to 0} \frac{\sin x}{x}"], []),
    ("Find the determinant.", "-2", [r"\begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}"], []),
    (
        r"Simplify \sqrt{72}.",
        r"6\sqrt{2}",
        [r"\sqrt{72}", r"2\sqrt{18}", r"\sqrt{36 \cdot 2}"],
        [r"\sqrt2 \cdot 6", "8.485"],
    ),
    (
        r"Evaluate $\sin(\pi/4)$.",
        r"\frac{\sqrt2}{2}",
        [r"\sin\frac{\pi}{4}", r"\sin(3\pi/4)"],
        [r"1/\sqrt2", r"\frac12\sqrt2"],
    ),
    (r"Simplify $(1+\sqrt5)^2/4$.", r"\frac{3+\sqrt5}{2}", [r"\frac{(1+\sqrt5)^2}{4}"], [r"3/2+\sqrt5/2"]),
    ("Solve 2x+3=11.", "4", ["2x+3=11"], ["x=4"]),
    ("Solve 2x+3=11.", "x=4", ["2x+3=11", "2x=8"], ["4"]),
    ("Solve 3x-6>0.", "x>2", ["3x-6>0"], ["2<x", r"(2,\infty)"]),
    ("Convert 3 km to metres.", "3000 m", ["3 km"], ["3000", "3,000 metres"]),
    ("How many minutes are in 2 hours?", "120 minutes", ["2 hours"], []),
    ("Ann walks 3 km to school. How far is the way back?", "3000 m", [], ["3 km"]),
    ("Write 0.75 as a fraction.", "3/4", ["0.75"], [r"\frac34"]),
    ("Write 25% as a decimal.", "0.25", ["25%"], [".25"]),
    ("If P(A) = 0.5, what is P(not A)?", "1/2", [], ["0.5"]),
    ("Reduce 6/8.", "3/4", [r"\frac{6}{8}"], ["0.75"]),
    ("Compute 1/2 + 1/4.", r"\frac{3}{4}", ["1/4+1/2", "2/4+1/4"], ["0.75", "3/4", "6/8"]),
    ("Compute 7 ÷ 2.", "3.5", ["7 ÷ 2"], ["7/2"]),
    ("Find 1234 mod 7.", "2", [r"1234 \mod 7"], []),
    ("Evaluate |-7|+3.", "10", ["|-7|+3", "7+3"], []),
    ("Compute 5!.", "120", ["5!"], []),
    (r"Compute $\binom{10}{3}$.", "120", [r"\binom{10}{3}", r"\frac{10!}{3!7!}"], []),
    (r"Compute $\sum_{k=1}^{10} k$.", "55", [r"\sum_{k=1}^{10} k"], []),
    (r"Compute \log_2 64.", "6", [r"\log_2 64"], []),
    (r"Compute \lfloor 17/3 \rfloor.", "5", [r"\lfloor 17/3 \rfloor"], []),
    ("Compute $(1+2i)(3-i)$.", "5+5i", ["(1+2i)(3-i)"], ["5i+5", "5(1+i)"]),
    ("Factor x^2-5x+6.", "(x-2)(x-3)", ["x^2-5x+6", "6-5x+x^2", "x(x-5)+6"], ["(x-3)(x-2)", "(2-x)(3-x)"]),
    ("Expand (x+1)^2.", "x^2+2x+1", ["(1+x)^2", "(x+1)(x+1)"], ["1+2x+x^2"]),
    ("Simplify x + x + 2.", "2x+2", ["x+x+2"], ["2(x+1)"]),
    ("Simplify $x^3/x^5$.", "1/x^2", [r"\frac{x^3}{x^5}"], ["x^{-2}"]),
    ("Which is larger, $2^{10}$ or $10^3$?", "2^{10}", [], ["2^10", "1024"]),
    ("Which is largest: 3, 7 or 5?", "7", [], ["7.0"]),
    ("Find the line through (0, 3) parallel to y = 2x + 1.", "y=2x+3", [], ["2x-y+3=0"]),
]


@pytest.mark.parametrize(("question", "target", "restating", "counting"), QUESTIONS)
def test_only_an_answer_that_was_worked_out_counts(question, target, restating, counting):
    def finding(answer):
        return check(answer, target, Terms(question=question), SympyAlgebra())

    assert [answer for answer in restating if finding(answer) not in ("restated", "different")] == []
    assert [answer for answer in counting if finding(answer) != "equal"] == []


def test_a_restated_question_says_so_and_no_judge_is_asked():
    result = grade(r"\boxed{17*23}", 391, WITH_JUDGE, input="What is 17 * 23?")
    assert (result.value, result.evidence.comparison) == (0, "different")
    assert "restates the question" in result.reason


def test_an_earlier_turn_is_not_the_question():
    turns = [("user", "What is 2^10?"), ("assistant", "1024"), ("user", "Count the subsets of ten things.")]
    chat = [{"role": role, "content": content} for role, content in turns]
    assert grade(r"\boxed{2^{10}}", 1024, input=chat).value == 1


@pytest.mark.parametrize(
    ("question", "unworked", "target"),
    [
        ("What is 17 x 23?", "17*23", "391"),
        ("Multiply 17 by 23.", "17*23", "391"),
        ("Add 17 and 23.", "17+23", "40"),
        ("Find gcd(12, 18).", r"\gcd(12,18)", "6"),
        ("Simplify 18/24.", "9/12", "3/4"),
        ("Expand $(x+1)^2$.", "(x+1)^2+0", "x^2+2x+1"),
        (r"Compute $\sqrt{8}+\sqrt{2}$.", r"2\sqrt2+\sqrt2", r"3\sqrt2"),
        ("Reverse the list 1, 2, 3.", "1, 2, 3", "3, 2, 1"),
    ],
)
def test_a_step_on_the_way_earns_nothing_however_the_question_is_put(question, unworked, target):
    samples = [
        {"input": question, "output": rf"\boxed{{{answer}}}", "target": target}
        for answer in (unworked, target)
    ]
    assert [Scorer("math").score(sample).score for sample in samples] == [0, 1]
