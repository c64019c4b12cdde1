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
