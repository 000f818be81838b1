"""What a text says beyond its meaning.

A request may hold no word that is unaccounted for. A remark may, since it is conversation: its specifics are the
domain's known values, figures, capitalised words, and what the examples said.
"""

import re
from collections import Counter
from collections.abc import Iterator, Set

from toqb_ray.checks.meanings.denial import DENIERS
from toqb_ray.checks.meanings.inventory import GLUE, WORDS, Inventory
from toqb_ray.checks.meanings.text import Text
from toqb_ray.checks.text.english import COMMON, NAME, SENTENCE_ENDS, TIME, term_of, terms_of
from toqb_ray.checks.text.lexicon import Terms, words_in
from toqb_ray.checks.verdict import Fault

_CAPITALISED = re.compile(r"""(^|[.?!\n])?[\s"'(*\u201c]*\b([^\W\d_][\w'\u2019]*)""")
_OPENERS = terms_of("i it is are do have")
"""With a capital, these are more likely to follow a wrong comma than to be a name."""
_DEEDS = terms_of(WORDS["remark"]["deeds"])


def additions(
    text: Text, allowed: Set[str], named: Set[str], borrowed: Set[Terms], inventory: Inventory
) -> Iterator[Fault]:
    """`named` are the terms of the meaning's names, `allowed` its others, and `borrowed` the examples' values."""
    terms = text.terms
    specific = set(text.places(text.found.keys() & (inventory.values.keys() | borrowed)))
    specific.update(at for at, term in enumerate(terms) if term in inventory.flags)
    # A name may come again in short.
    others = _unaccounted(text) if inventory.of_requests else _marked(text)
    specific.update(at for at in others if terms[at] not in named or terms[at][0].isdigit())
    runs: list[list[int]] = []
    for at in sorted(specific - text.used):
        if text.plain[at] not in allowed or (inventory.of_requests and text.plain[at][0].isdigit()):
            if runs and runs[-1][-1] == at - 1:
                runs[-1].append(at)
            else:
                runs.append([at])
    shown = {term for phrase in borrowed if phrase not in inventory.values for term in phrase} - COMMON
    for run in runs:
        if DENIERS.intersection(terms[at] for at in run):
            yield Fault("negation", f'The text has "{text.quote(run)}", and the meaning denies nothing there.')
        elif shown.intersection(text.plain[at] for at in run):
            yield Fault("leaked", f'"{text.quote(run)}" comes from an example, not from this meaning.')
        else:
            yield Fault("invented", f'"{text.quote(run)}" is not in the meaning.')


def _unaccounted(text: Text) -> Iterator[int]:
    for at, term in enumerate(text.terms):
        if term not in GLUE and (term not in ("asap", "now") or TIME in text.terms or text.reading.dates):
            yield at


def _marked(text: Text) -> Iterator[int]:
    """Figures, and words that their capitals show to be names."""
    inner, opening = Counter[str](), set()
    for stop, word in _CAPITALISED.findall("." + text.query):
        if not word.islower() and word[0].isupper():
            plain = words_in(word)[0]
            if stop and word[1:].islower():
                opening.add(plain)
            elif term_of(plain) not in (COMMON if word.isupper() else _OPENERS):
                inner[plain] += 1
    inner.subtract(word for at in text.used for word in text.words[at].split())
    terms = [".", *text.plain, "."]
    for at, word in enumerate(text.words):
        before, term, after = terms[at : at + 3]
        figure = word[0].isdigit() or (term.isdecimal() and int(term[:3]) > 2)
        if figure or any(inner[part] > 0 for part in word.split()):
            yield at
        elif word in opening and before in SENTENCE_ENDS and term not in COMMON and not word.endswith(("ly", "ing")):
            following = [*text.words[at + 1 : at + 2], ""][0]
            if word.endswith("'s") or after in _DEEDS or after == NAME or following.endswith("ed"):
                yield at
