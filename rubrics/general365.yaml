format_version: 3
name: general365
description: General365. General reasoning with short final answers; a judge decides only what rules cannot.
scale: 100
group_by: [category]
metrics:
  accuracy:
    answer: {fallback: judge}
  reasoning:
    weight: 0  # the headline stays the published accuracy
    optional: true
    judge:
      instructions: >-
        The text is a worked solution. Check the steps that it writes, and add none of your own. A right final
        answer does not excuse a wrong or missing step, and saying that something is obvious is no step.
      thinking: true
      show: [input]
      criteria:
        valid:
          ask: Is every step of the solution correct?
          levels: {"yes": every step is correct, partly: there is one small slip, "no": "a key step is wrong, or there are no steps"}
        complete:
          ask: Does the solution show all the steps that are needed?
          levels: {"yes": no step is missing, partly: one step is skipped, "no": the answer is only asserted}
        supports_answer:
          ask: Does the final answer follow from the solution's own steps?
          levels: {"yes": it follows from them, partly: they only suggest it, "no": "they lead elsewhere, or there are none"}
examples:
  - name: the final answer alone is read
    sample: {output: "## 推理过程\n每行 4 个，共 3 行。\n\n## 最终答案\n12", target: "12"}
    expect: {accuracy: 1}
  - name: the target occurs only in a rejected step
    sample: {output: "## 推理过程\n先试 2，不成立。\n\n## 最终答案\n12", target: "2"}
    expect: {accuracy: 0}
  - name: the right answer in other words, which the judge decides
    sample: {input: "Who took the key?", output: "It can only have been the man who cooks.", target: the cook}
    expect: {accuracy: 1}
  - name: a wrong answer in words, which the judge decides
    sample: {input: "Who took the key?", output: "It can only have been the man who drives.", target: the cook}
    expect: {accuracy: 0}
  - name: sound steps
    sample:
      input: Tom has 4 bags of 5 apples and eats 2. How many are left?
      output: "The bags hold 4 × 5 = 20 apples. Then 20 - 2 = 18. Answer: 18"
      target: "18"
    expect: {reasoning.valid: [0.7, 1], reasoning.complete: [0.7, 1], reasoning.supports_answer: [0.7, 1]}
  - name: nonsense before the right answer
    sample:
      input: Tom has 4 bags of 5 apples and eats 2. How many are left?
      output: "Apples are red, so 4 + 5 = 70. Answer: 18"
      target: "18"
    expect: {reasoning.valid: [0, 0.5], reasoning.complete: [0, 0.5], reasoning.supports_answer: [0, 0.5]}
