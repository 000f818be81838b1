"""What a text says beyond its meaning. A new word may be a rewording, so every fault is a doubt.

A request may hold no word that is unaccounted for. A remark may, since it is conversation: its specifics are the
domain's known values, figures, capitalised words, and what the examples said.
"""

import re
from collections import Counter
from collections.abc import Iterator, Set
from itertools import groupby

from toqb_ray.checks.meanings.compiled import WORDS, CompiledMeaningRules
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.parsing.polarity import NEGATORS
from toqb_ray.checks.text.english import COMMON, NAME, PUNCTUATION, SENTENCE_ENDS, term_of, terms_of
from toqb_ray.checks.text.lexicon import words_in
from toqb_ray.checks.verdict import Fault

FUNCTION_WORDS = terms_of(WORDS["request"]["function_words"]) | terms_of(WORDS["request"]["enquiring"]) | PUNCTUATION

_CAPITALISED = re.compile(r"""(^|[.?!\n])?[\s"'(*\u201c]*\b([^\W\d_][\w'\u2019]*)""")
_OPENERS = terms_of("i it is are do have")
"""With a capital, these are more likely to follow a wrong comma than to be a name."""
_VERBS_AFTER_A_NAME = terms_of(WORDS["remark"]["verbs_after_a_name"])


def specifics(query: str, parsed: ParsedText, grounded: Set[int], rules: CompiledMeaningRules) -> Iterator[int]:
    """The positions of the words that state something. `grounded` are those that the meaning accounts for."""
    yield from (at for at, term in enumerate(parsed.terms) if term == NAME or term in rules.flag_cues)
    if rules.of_requests:
        function_words = FUNCTION_WORDS if parsed.times or parsed.dates else FUNCTION_WORDS | {"asap", "now"}
        yield from (at for at, term in enumerate(parsed.plain) if term not in function_words)
    else:
        yield from _marked(query, parsed, grounded)


def addition_faults(positions: Set[int], parsed: ParsedText, borrowed: Set[str]) -> Iterator[Fault]:
    """One for each run of positions. `borrowed` are the terms that only the prompt's examples have."""
    for _, pairs in groupby(enumerate(sorted(positions)), lambda pair: pair[1] - pair[0]):
        run = [at for _, at in pairs]
        quote, terms = parsed.quote(run[0], run[-1] + 1).strip(" .,"), {parsed.plain[at] for at in run}
        if terms & NEGATORS:
            yield Fault("negation", f'The text has "{quote}", and the meaning denies nothing there.')
        elif terms & borrowed:
            yield Fault("leaked", f'"{quote}" comes from an example, not from this meaning.')
        else:
            yield Fault("invented", f'"{quote}" is not in the meaning.')


def _marked(query: str, parsed: ParsedText, grounded: Set[int]) -> Iterator[int]:
    """Figures, and words that their capitals show to be names."""
    inner, opening = Counter[str](), set()
    for stop, word in _CAPITALISED.findall("." + query):
        if word[0].isupper():
            plain = words_in(word)[0]
            if stop and word[1:].islower():
                opening.add(plain)
            elif term_of(plain) not in (COMMON if word.isupper() else _OPENERS):
                inner[plain] += 1
    inner.subtract(word for at in grounded for word in parsed.words[at].split())
    terms = [".", *parsed.terms, "."]
    for at, word in enumerate(parsed.words):
        before, term, after = terms[at], parsed.plain[at], terms[at + 2]
        figure = word[0].isdigit() or (term.isdecimal() and int(term[:3]) > 2)
        if figure or any(inner[part] > 0 for part in word.split()):
            yield at
        elif word in opening and before in SENTENCE_ENDS and term not in COMMON and not word.endswith(("ly", "ing")):
            following = [*parsed.words[at + 1 : at + 2], ""][0]
            if word.endswith("'s") or after in _VERBS_AFTER_A_NAME or after == NAME or following.endswith("ed"):
                yield at
