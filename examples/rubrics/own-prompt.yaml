format_version: 3
name: own-prompt
scale: 5
metrics:
  rating:
    judge:
      prompt:
        system: You grade answers for a quiz.
        user: |-
          Question: {{input}}
          Answer: {{output}}

          Say how useful the answer is. End with a mark from 1 to 5, as in "Mark: [[3]]".
        mark: '\[\[(\d+\.?\d*)\]\]'
      criteria:
        rating: {min: 1, max: 5}
examples:
  - name: a useful answer
    sample: {input: "Which planet is the largest?", output: "Jupiter is the largest."}
    expect: {rating: [0.7, 1]}
  - name: a useless answer
    sample: {input: "Which planet is the largest?", output: "I like turtles."}
    expect: {rating: [0, 0.4]}
