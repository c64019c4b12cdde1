format_version: 2
name: ifeval-training
description: A reward for IFEval-style prompts. The checks count only if the reply does the task.
scale: 100
metrics:
  # "ok" has no comma, no capital and few words, so the checks alone would teach a model to say nothing.
  does_task:
    weight: 0
    judge:
      instructions: >-
        The input asks for something, and also sets rules on the reply's form, such as its length, case, layout
        or keywords. Code checks those rules, so ignore them and judge only the content.
      show: [input]
      criteria:
        done:
          ask: >-
            Does the text deliver what the input asks for, on the subject that it names? An acknowledgement, a
            refusal, filler, a list of the required words or only a copy of the request does not.

  # These are the checks of the built-in `ifeval`. A share gives a model credit for each step towards them.
  follows:
    requires: does_task
    rule:
      credit: share
      checks_from: metadata.instruction_id_list
      arguments_from: metadata.kwargs
      terms: {at least: min, less than: below}
      definitions:
        change_case:capital_word_frequency:
          capital_words: {$capital_relation: $capital_frequency}
        change_case:english_capital:
          case: upper
          language: en
        change_case:english_lowercase:
          case: lower
          language: en
        combination:repeat_prompt:
          starts_with: $prompt_to_repeat
          ignore_case: true
        combination:two_responses:
          parts: {divider: "******", exactly: 2, distinct: true}
        detectable_content:number_placeholders:
          placeholders: {min: $num_placeholders}
        detectable_content:postscript:
          postscript: $postscript_marker
        detectable_format:constrained_response:
          contains_any: [My answer is yes., My answer is no., My answer is maybe.]
        detectable_format:json_format:
          valid_json: true
          allow_fence: true
        detectable_format:multiple_sections:
          sections: {marker: $section_spliter, min: $num_sections}
        detectable_format:number_bullet_lists:
          bullets: {exactly: $num_bullets}
        detectable_format:number_highlighted_sections:
          highlights: {min: $num_highlights}
        detectable_format:title:
          title: true
        keywords:existence:
          contains: $keywords
          ignore_case: true
        keywords:forbidden_words:
          excludes: $forbidden_words
          ignore_case: true
          whole_words: true
        keywords:frequency:
          occurrences: {of: $keyword, $relation: $frequency}
          ignore_case: true
        keywords:letter_frequency:
          occurrences: {of: $letter, $let_relation: $let_frequency}
          ignore_case: true
        language:response_language:
          language: $language
        length_constraints:nth_paragraph_first_word:
          parts: {divider: "\n\n", exactly: $num_paragraphs}
          # IFEval's own checker does not take "Summary:" for "summary".
          first_word: {paragraph: $nth_paragraph, word: $first_word, not_before: ":"}
          ignore_case: true
        length_constraints:number_paragraphs:
          parts: {divider: "***", exactly: $num_paragraphs}
        length_constraints:number_sentences:
          sentences: {$relation: $num_sentences, split: punctuation}
        length_constraints:number_words:
          words: {$relation: $num_words, split: punctuation}
        punctuation:no_comma:
          excludes: ","
        startend:end_checker:
          ends_with: $end_phrase
          ignore_case: true
          allow_quotes: true
        startend:quotation:
          wrapped_in: '"'
examples:
  - name: the task is done, and one of two instructions is followed
    sample:
      input: Describe tea in under 12 words, with no commas.
      instruction_id_list: ["length_constraints:number_words", "punctuation:no_comma"]
      kwargs: [{relation: less than, num_words: 12}, {}]
      output: Tea is a warm, fragrant drink made from dried leaves.
    expect: {does_task: [0.5, 1], score: 0.5}
  - name: a reply that does nothing earns nothing
    sample:
      input: Describe tea in under 12 words, with no commas.
      instruction_id_list: ["length_constraints:number_words", "punctuation:no_comma"]
      kwargs: [{relation: less than, num_words: 12}, {}]
      output: ok
    expect: {does_task: [0, 0.5], score: 0}
