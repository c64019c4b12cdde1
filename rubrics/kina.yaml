name: kina
description: KINA. Expert questions with up to ten options, answered step by step.
scale: 100
group_by: [{field: discipline, split: /, depth: 1}]  # the first part of a path such as Agronomy/Soil
metrics:
  accuracy:
    # The prompt asks for a last line such as "ANSWER: B". Other clear answers count too, unless `strict: true`.
    choice: {format: answer-line}
examples:
  - name: the format that was asked for
    sample: {output: "Only urea supplies nitrogen that is not protein.\nANSWER: B", target: B}
    expect: {accuracy: 1}
  - name: a clear answer in another format
    sample: {output: "The other nine fail, so the answer is **J**.", target: J}
    expect: {accuracy: 1}
  - name: the right option, named and then rejected
    sample: {output: "At first B looks right, but it ignores the pH.\nANSWER: J", target: B}
    expect: {accuracy: 0}
  - name: thinking that never reached an answer
    sample: {output: "<think>Perhaps the answer is B, but", target: B}
    expect: {accuracy: 0}
