format_version: 1
name: specimen
description: Every key that a rubric of format 1 can hold.
scale: 10
pass_mark: 0.6
group_by: [{field: topic, split: /, depth: 1}]
missing: zero
attempts: one
metrics:
  picked:
    title: Option
    weight: 2
    choice: {letters: ABCD, format: answer-line, strict: false, partial: 0.5, fallback: judge}
  final:
    weight: 0
    optional: true
    answer: {tolerance: 0.01, fallback: judge}
  form:
    rule:
      grade: reasoning
      words: {min: 3, max: 50}
      sentences: {min: 1}
      paragraphs: {max: 1}
      contains: [ankara]
      excludes: [maybe]
      regex: '\d{4}'
      ignore_case: true
  json:
    weight: 0
    rule: {valid_json: true}
  quality:
    when: reasoning
    otherwise: zero
    requires: picked
    judge:
      instructions: Grade the explanation of a quiz answer.
      language: en
      grade: reasoning
      thinking: true
      show: [input, choices, target, output, images, counts, metadata.topic]
      worked_examples:
        - {text: Because I say so., reason: It gives no ground., marks: {sound: "no"}}
      criteria:
        sound: {ask: "Is it sound?", title: Soundness, tag: logic, weight: 2}
        clear: {ask: "Is it clear?", levels: {fully: at first reading, partly: with effort, hardly: not even then}}
        long: {ask: "How padded is it?", max: 4, anchors: {4: all padding, 0: none}, lower_is_better: true}
        rude: {ask: "Is it rude?", levels: [very, a little, not at all], weight: -1}
      criteria_from: {ask: points.ask, max: points.max, weight: points.weight, tag: points.tag}
examples:
  - name: a wrong option
    sample: {output: "ANSWER: A", target: B, reasoning: It is by the sea.}
    expect: {picked: 0, score: [0, 0.1]}
