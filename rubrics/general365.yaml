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
        Grade the steps of a solution, not its style. Length and a confident tone earn nothing, and a right
        final answer does not excuse a wrong or missing step.
      thinking: true
      show: [input]
      criteria:
        valid:
          ask: Is every step correct?
          levels: {"yes": no step has a mistake, partly: one small slip, "no": a key step is wrong or there are none}
        complete:
          ask: Are all the steps that are needed shown?
          levels: {"yes": none is missing, partly: one is skipped, "no": the answer is only asserted}
        supports_answer:
          ask: Do the steps lead to the final answer that the text gives?
          levels: {"yes": it follows from them, partly: they only suggest it, "no": they lead elsewhere}
examples:
  - name: the final answer alone is read
    sample: {output: "## 推理过程\n每行 4 个，共 3 行。\n\n## 最终答案\n12", target: "12"}
    expect: {accuracy: 1}
  - name: the target occurs only in a rejected step
    sample: {output: "## 推理过程\n先试 2，不成立。\n\n## 最终答案\n12", target: "2"}
    expect: {accuracy: 0}
