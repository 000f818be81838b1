"""Is this candidate faithful, and what is its gold? Start at `dialogues/checklist.py`.

text -> parsing -> requests (what the user settled on) -> dialogues (what rules can tell) -> judge (the rest)

`meanings/` and `utterances/` hold the other two tasks' rules, and `values/` what all three use to compare values.
A rule's fault is certain, and rejects the candidate at once, or else a doubt, which the judge can overrule.
"""
