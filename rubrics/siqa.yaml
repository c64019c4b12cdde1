name: siqa
description: Social IQa. Social commonsense questions with three options.
scale: 100
metrics:
  accuracy:
    # Only A, B and C are options. Any clear answer counts, unless `strict: true`.
    choice: {letters: ABC, format: answer-line}
examples:
  - name: the format that was asked for
    sample: {output: "ANSWER: C", target: C}
    expect: {accuracy: 1}
  - name: a letter that is no option
    sample: {output: "ANSWER: D", target: C}
    expect: {accuracy: 0}
  - name: the wrong option
    sample: {output: "C is tempting, but she would feel proud.\nANSWER: A", target: C}
    expect: {accuracy: 0}
