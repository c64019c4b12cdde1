# With `judge-service serve` running: promptfoo eval -c examples/promptfoo.yaml
# The echo provider answers with the prompt itself, so this needs no model. The second test fails.
providers: [echo]
prompts: ["{{reply}}"]
defaultTest:
  assert:
    - type: webhook
      value: http://127.0.0.1:8000/v1/promptfoo/math
tests:
  - vars: {reply: "Half of 3 is 1.5.\nFinal answer: 1.5", target: "3/2"}
  - vars: {reply: "Step 2 gives 2 pairs.\nFinal answer: 12", target: "2"}
