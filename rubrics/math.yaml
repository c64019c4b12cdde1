name: math
description: Short final answers, such as numbers, expressions and words. Never calls a judge.
scale: 100
group_by: [category]
metrics:
  accuracy:
    # `tolerance: 0.01` would let a number be 1% off, and `fallback: judge` ask where the rules cannot tell.
    answer: {}
examples:
  - name: the same value, written another way
    sample: {output: 'So the share is $\boxed{\frac{3}{4}}$.', target: "0.75"}
    expect: {accuracy: 1}
  - name: the target inside another number
    sample: {output: "Step 2 gives 2 pairs.\nFinal answer: 12", target: "2"}
    expect: {accuracy: 0}
  - name: any one of several targets
    sample: {output: "Final answer: Ankara", target: [Angora, Ankara]}
    expect: {accuracy: 1}
  - name: two answers are no answer
    sample: {output: "The answer is 3 or 4.", target: "3"}
    expect: {accuracy: 0}
