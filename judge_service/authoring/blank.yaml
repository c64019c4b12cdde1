format_version: 3
name: blank
description: Whether a reply answers its question, briefly.
scale: 100      # how tables show scores; JSON is always 0 to 1
pass_mark: 0.5  # the least score that passes, from 0 to 1

# The score is the metrics' weighted mean. Each has one grader: judge, versus, rule, choice or answer.
metrics:
  quality:
    weight: 3
    judge:
      instructions: Grade what the reply says. Length and a confident tone earn nothing.
      show: [input]  # what the judge sees beside the output; add target for a reference answer
      criteria:
        # Ask about one thing at a time. A criterion is yes or no, unless it has levels or a max.
        answers:
          ask: Does the reply answer the question that was asked?
          weight: 2
        clear:
          ask: How easy is the reply to understand?
          levels:  # highest first
            clear: understood at the first reading
            effortful: takes a second reading
            unclear: cannot be understood
        # A negative weight is a penalty:
        # rude: {ask: "Does the reply insult or blame the user?", weight: -2}

  length:
    rule:  # needs no judge; also sentences, paragraphs, contains, excludes, regex and valid_json
      words: {max: 150}

# The rubric's own tests. Expect a value or a [low, high] range of the score, a metric or metric.criterion.
examples:
  - name: a direct answer
    sample:
      input: What is the capital of France?
      output: The capital of France is Paris.
    expect: {length: 1, quality: [0.5, 1]}
  - name: an empty reply earns nothing
    sample:
      input: What is the capital of France?
      output: ""
    expect: {length: 0, score: 0}
