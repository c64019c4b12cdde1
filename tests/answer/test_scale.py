import pytest

from tests.answer.test_grader import grade

MILLIONS = "What was the FY2018 capital expenditure (in USD millions) of Acme? Use the cash flow statement."
BILLIONS = "What is Acme's year-end net PP&E? Answer in USD billions."
RATIO = "What is Acme's return on assets? Round your answer to two decimal places."
TABLE = "Sales (in millions)\n2020: 12\nHow many shops opened?"


@pytest.mark.parametrize(
    ("question", "answer", "target", "expected"),
    [
        (MILLIONS, "$1,577 million", "$1577.00", "equal"),
        (MILLIONS, "$1,577 Million", 1577, "equal"),
        (MILLIONS, "1,577 million USD", 1577, "equal"),
        (MILLIONS, "USD 1,577 million", 1577, "equal"),
        (MILLIONS, "$1,577M", 1577, "equal"),
        (MILLIONS, "$1.577 billion", "$1577.00", "equal"),
        (MILLIONS, "$1,577,000,000", 1577, "equal"),
        (MILLIONS, "$1,577", "$1577.00", "equal"),
        (MILLIONS, "1577", "$1,577 million", "equal"),
        (MILLIONS, "$1,577 million", 1_577_000_000, "equal"),
        (MILLIONS, "$1,577 billion", 1577, "different"),
        (MILLIONS, "$1.577 thousand", 1577, "different"),
        (MILLIONS, "$1,578 million", 1577, "different"),
        (MILLIONS, "$1,576.9 million", "$1577.00", "cannot_tell"),
        (MILLIONS, "$381,603 thousand", "$382.00", "cannot_tell"),
        (MILLIONS, "$1.6 billion", 1577, "cannot_tell"),
        (BILLIONS, "$8.7bn", "$8.70", "equal"),
        (BILLIONS, "$8.738 billion", "$8.70", "cannot_tell"),
        (BILLIONS, "$389 million", "$0.40", "cannot_tell"),
        (BILLIONS, "$8.7 million", 8.7, "different"),
        (TABLE, "12 million", 12, "cannot_tell"),
        (TABLE, "12,000,000", 12, "different"),
        (RATIO, "$1,577 million", "$1577.00", "cannot_tell"),
        (RATIO, "0.6834", 0.68, "cannot_tell"),
        (RATIO, "0.6861", 0.68, "different"),
        (RATIO, "0.7", 0.68, "different"),
        (RATIO, "68%", 0.68, "equal"),
        (RATIO, "-1.53%", -0.02, "cannot_tell"),
        (RATIO, "1.53%", -0.02, "different"),
        (RATIO, "1.94%", "1.9%", "cannot_tell"),
        (RATIO, "1.94%", 0.019, "cannot_tell"),
        (RATIO, "0.0194", "1.9%", "cannot_tell"),
        (RATIO, "0.3", 0, "different"),
        (RATIO, "0.3", 0.1 + 0.2, "equal"),
        (RATIO, "100000000000000001", 10**17, "different"),
    ],
)
@pytest.mark.parametrize("frame", ["Answer: {}", "I read the statement. Therefore, it was {}."])
def test_the_scale_counts_and_a_rounding_is_left_to_a_judge(frame, question, answer, target, expected):
    assert grade(frame.format(answer), target, input=question).evidence.comparison == expected


@pytest.mark.parametrize(
    ("output", "target"),
    [
        ("### Final Answer\nThe remainder of \\(50\\) by \\(7\\) is \\(1\\).\n\nAnswer: 1", "1"),
        ("### Final Answer\n\\[\n\\frac12\n\\]\n\nAnswer: \\(\\frac12\\)", "0.5"),
        ("答案：根号5", r"$\sqrt{5}$"),
        ("Therefore, the answer is (c) $x^{-1}$.", "(c)"),
        ("We take both ends. Therefore, the smallest cover is [0, 4].", [0, 4]),
    ],
)
def test_other_ways_to_give_the_target(output, target):
    assert grade(output, target).value == 1


@pytest.mark.parametrize("output", ["Answer: (c) or (d)", "Answer: (c) is wrong", "Answer: (d) $x$"])
def test_a_small_option_letter_must_be_the_only_one(output):
    assert grade(output, "(c)").value == 0


CHANGE = "What was the change in Acme's revenue?"


@pytest.mark.parametrize(
    ("question", "output", "target", "expected"),
    [
        (CHANGE, "Revenue decreased by 3.7%.", "-3.7%", "equal"),
        (CHANGE, "Answer: a 3.7% decrease", "-3.7%", "equal"),
        (CHANGE, "Answer: a 3.7% increase", "-3.7%", "different"),
        (CHANGE, "Answer: a 3.7% increase", "3.7%", "equal"),
        (CHANGE, "Answer: a 3.7% decrease", "3.7%", "cannot_tell"),
        (CHANGE, "The revenue of Acme in that year fell by 3.7%.", "3.7%", "cannot_tell"),
        ("By how much did revenue drop?", "Answer: a 3.7% decrease", "3.7%", "equal"),
        (CHANGE, "Answer: $400 million decrease", "$400,000,000 increase.", "different"),
        (CHANGE, "Answer: (3.7)%", "-3.7%", "cannot_tell"),
        (MILLIONS, "Answer: $(546) million", -546, "equal"),
        (MILLIONS, "Answer: $(546) million", 546, "cannot_tell"),
        (MILLIONS, "Answer: $(546) million", -547, "different"),
        (MILLIONS, "Answer: 1,577 USD millions", 1577, "equal"),
        (MILLIONS, "Answer: $1,577,000 (in thousands)", 1577, "equal"),
        (MILLIONS, "Answer: $1,577 (in thousands)", 1577, "different"),
        (MILLIONS, "Answer: Acme's FY2018 capex was $1,577 million.", 1577, "equal"),
        (MILLIONS, "The amount of capex in FY 2018 amounted to $1.577B.", 1577, "equal"),
    ],
)
def test_amounts_as_accounts_write_them(question, output, target, expected):
    assert grade(output, target, input=question).evidence.comparison == expected
