name: kina
description: KINA. Expert questions with up to ten options, answered step by step.
scale: 100
group_by: [{field: discipline, split: /, depth: 1}]
metrics:
  accuracy:
    choice: {format: answer-line}
examples:
  - name: the format that was asked for
    sample: {output: "Only urea supplies nitrogen that is not protein.\nANSWER: B", target: B}
    expect: {accuracy: 1}
  - name: the right option, named and then rejected
    sample: {output: "At first B looks right, but it ignores the pH.\nANSWER: J", target: B}
    expect: {accuracy: 0}
