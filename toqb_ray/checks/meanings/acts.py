"""Does a text do what its meaning's act or intent does? Words only hint at that, so every fault is a doubt."""

import re
from collections.abc import Iterator

from toqb_ray.checks.meanings.compiled import WORDS, CompiledMeaningRules
from toqb_ray.checks.meanings.phrases import phrase_positions
from toqb_ray.checks.meanings.rules import Intent
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.text.english import ARTICLES, SENTENCE_ENDS, terms_of
from toqb_ray.checks.text.pleasantries import is_pleasantry
from toqb_ray.checks.verdict import Fault
from toqb_ray.language.sentences import split_at_stops

_INDIRECT_QUESTION = re.compile(r"\b(?:wonder|curious|tell me|let me know|like to know)", re.I)
_APPEALS = [f" {appeal.strip()} " for appeal in WORDS["request"]["appeals"].split("|")]
_SUBJECTS = frozenset(WORDS["request"]["subjects"].split())
_ENQUIRIES = frozenset(WORDS["request"]["enquiries"].split())
_ENQUIRING = terms_of(WORDS["request"]["enquiring"])


def act_faults(
    act: str, intent: Intent, query: str, parsed: ParsedText, rules: CompiledMeaningRules
) -> Iterator[Fault]:
    purpose = f"{act} ({intent.description})" if intent.description else act
    if not all(phrase_positions(rules.phrases(cues), parsed.plain) for cues in (intent.asks, intent.about) if cues):
        yield Fault("wrong_act", f"The text does not ask for {purpose}.")
    if barred := phrase_positions(rules.phrases(intent.barred), parsed.plain):
        yield Fault("wrong_act", f'With "{parsed.quote(barred[0], barred[-1] + 1)}" it is no longer {purpose}.')
    asks = rules.phrases(intent.asks)
    verbs = [at for at in phrase_positions(asks, parsed.plain) if any(parsed.plain[at] == cue[0] for cue in asks)]
    commands = not verbs or any(_commands(parsed, at) for at in verbs)
    own = phrase_positions(asks | rules.free | rules.phrases(intent.about + intent.vocabulary), parsed.plain)
    enquires = any(term in _ENQUIRING and at not in own for at, term in enumerate(parsed.terms))
    if intent.mood == "any" and not (commands or "?" in query or _ENQUIRING.intersection(parsed.terms)):
        yield Fault("wrong_act", f"The text reports something, and {purpose} asks.")
    if intent.mood == "command" and (enquires or not commands):
        yield Fault("wrong_act", f"The text reports or enquires, and {purpose} tells the assistant to act.")
    if intent.mood == "question" and "?" not in query and not _INDIRECT_QUESTION.search(query):
        yield Fault("wrong_act", f"The text asks no question, which {purpose} does.")
    if intent.mood == "statement" and all(one.endswith("?") or is_pleasantry(one) for one in split_at_stops(query)):
        yield Fault("wrong_act", f"The text only asks, and {purpose} states something.")


def _commands(parsed: ParsedText, verb: int) -> bool:
    ends = [at for at, term in enumerate(parsed.terms) if term in SENTENCE_ENDS]
    start = max((at + 1 for at in ends if at < verb), default=0)
    lead = " ".join(parsed.words[start:verb]).rpartition(",")[2].split()
    if lead and lead[0] in _ENQUIRIES and lead[1:2] not in (["about"], ["don't"]):
        return False
    sentence = f" {' '.join(parsed.words[start : min((at for at in ends if at > verb), default=None)])} "
    if any(appeal in sentence for appeal in _APPEALS):
        return True
    has_subject = not _SUBJECTS.isdisjoint(lead) or not ARTICLES.isdisjoint(lead[:1])
    return not has_subject and not re.search(r"\w{3}(?:ed|ing)$", parsed.words[verb].split()[0])
