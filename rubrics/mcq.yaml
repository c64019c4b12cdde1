name: mcq
description: Multiple choice, with one right option or several. Never calls a judge.
scale: 100
group_by: [category]
metrics:
  accuracy:
    # One letter for each of the sample's choices, else A to J. `partial: 0.5` would credit some of several.
    choice: {}
examples:
  - name: the last word counts
    sample: {output: "It could be A, but on reflection the answer is (C).", target: C}
    expect: {accuracy: 1}
  - name: an option's text counts as its letter
    sample: {choices: [Argon, Neon], output: "Answer: Neon", target: B}
    expect: {accuracy: 1}
  - name: two options are no answer
    sample: {output: "ANSWER: A or B", target: A}
    expect: {accuracy: 0}
  - name: all of several right options
    sample: {output: "ANSWER: B, D", target: [B, D]}
    expect: {accuracy: 1}
  - name: only one of several right options
    sample: {output: "ANSWER: B", target: [B, D]}
    expect: {accuracy: 0}
