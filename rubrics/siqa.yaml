name: siqa
description: Social IQa. Social commonsense questions with three options.
scale: 100
metrics:
  accuracy:
    choice: {letters: ABC, format: answer-line}
examples:
  - name: the format that was asked for
    sample: {output: "ANSWER: C", target: C}
    expect: {accuracy: 1}
  - name: a letter that is no option
    sample: {output: "ANSWER: D", target: C}
    expect: {accuracy: 0}
