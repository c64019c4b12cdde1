format_version: 3
name: specimen
metrics:
  rating:
    judge:
      prompt: {system: Be fair., user: "{{input}}\n\n{{output}}\n\nRate it as [[3]].", mark: '\[\[(\d+)\]\]'}
      criteria: {rating: {min: 1, max: 5}}
  named:
    judge:
      show: [input, target]
      criteria:
        right: {ask: "Is it right?", values: {right: 1, wrong: 0, silent: 0}, abstain: silent}
  final:
    answer: {fallback: judge}
  speed:
    field: {name: latency, min: 0, max: 10, lower_is_better: true}
