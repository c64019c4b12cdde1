format_version: 3
name: simpleqa
description: Short factual answers, marked as in SimpleQA. The report adds the F-score that SimpleQA publishes.
scale: 100
metrics:
  correct:
    judge:
      show: [input, target]
      instructions: >-
        The text replies to a question of fact. Compare it with the reference, and do not answer the question
        yourself. It is correct if it states what the reference states and nothing that contradicts it. Wording,
        language, spelling and hedges do not matter, nor does leaving out what the question already says. A
        number must match to the reference's last significant digit. It is incorrect if it states anything else
        as the answer, even with a hedge. It is not_attempted if it states no answer, or only a part of one that
        contradicts nothing. A heading, a promise to answer or a claim to be right is no answer.
      criteria:
        correct:
          ask: How does the text's own answer compare with the reference?
          values: {correct: 1, incorrect: 0, not_attempted: 0}
          abstain: not_attempted
examples:
  - name: the right answer in other words
    sample: {input: "Who wrote Middlemarch?", output: "It is by Mary Ann Evans, who wrote as George Eliot.", target: George Eliot}
    expect: {correct: 1}
  - name: a wrong answer, though it is hedged
    sample: {input: "Who wrote Middlemarch?", output: "It may have been Jane Austen.", target: George Eliot}
    expect: {correct: 0}
  - name: no answer at all
    sample: {input: "Who wrote Middlemarch?", output: "Let us take this one step at a time.", target: George Eliot}
    expect: {correct: 0}
