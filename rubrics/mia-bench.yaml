name: mia-bench
description: MIA-Bench. How well a reply about an image follows each component of its instruction.
scale: 100
group_by: [type]
metrics:
  total_score:
    judge:
      instructions: >-
        Grade how well the text follows each requirement of the task, one requirement at a time. Give the top
        mark if it is fully met, about half if it is partly met, and 0 if it is not met. For a length limit,
        trust the program's counts. If no image is attached, do not guess what it shows.
      show: [input, images, counts]
      criteria_from: {ask: components, max: component_weight, weight: component_weight, tag: component_type}
