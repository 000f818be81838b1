# The exported queries as promptfoo tests. Written by `toqb export`.
description: toqb call accuracy
prompts:
  # Each variable is a JSON string, quotes included.
  - label: toqb
    raw: '[{"role": "system", "content": {{ system }} }, {"role": "user", "content": {{ query }} }]'
providers: []  # or give them with --providers
tests: file://toqb_promptfoo.py:tests
defaultTest:
  assert:
    - type: javascript
      value: file://toqb_promptfoo.cjs:score
      metric: call_accuracy
