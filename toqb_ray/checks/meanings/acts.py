"""Does a text do what its meaning's act or intent does?"""

import re
from collections.abc import Iterator

from toqb_ray.checks.meanings.inventory import ENQUIRING, GLUE, WORDS, Inventory
from toqb_ray.checks.meanings.rules import Intent
from toqb_ray.checks.meanings.text import Text
from toqb_ray.checks.text.english import ARTICLES, SENTENCE_ENDS
from toqb_ray.checks.text.wording import is_pleasantry, sentences
from toqb_ray.checks.verdict import Fault

_APPEALS = [f" {appeal.strip()} " for appeal in WORDS["request"]["appeals"].split("|")]
_SUBJECTS = frozenset(WORDS["request"]["subjects"].split())
_ENQUIRIES = frozenset(WORDS["request"]["enquiries"].split())
_INDIRECT_QUESTION = re.compile(r"\b(?:wonder|curious|tell me|let me know|like to know)", re.I)


def act_faults(act: str, intent: Intent, text: Text, inventory: Inventory) -> Iterator[Fault]:
    purpose = f"{act} ({intent.description})" if intent.description else act
    for cues in filter(None, (intent.asks, intent.about)):
        if not text.places(inventory.phrases(cues)):
            yield Fault("wrong_act", f'The text does not show the intent {purpose}, as "{cues[0]}" would.')
    for phrase, each in text.found.items():
        if phrase in inventory.cues and not GLUE.issuperset(phrase) and text.used.isdisjoint(each[0]):
            text.used.update(each[0])
            yield Fault("wrong_act", f'"{text.quote(each[0])}" is of the intent {inventory.cues[phrase]}, not {act}.')
    if barred := text.places(inventory.phrases(intent.barred)):
        yield Fault("wrong_act", f'With "{text.quote(barred)}" it is no longer {purpose}.')
    verbs = [places[0] for cue in inventory.phrases(intent.asks) for places in text.found.get(cue, ())]
    commands = not verbs or any(_commands(text, at) for at in verbs)
    enquires = any(term in ENQUIRING and at not in text.used for at, term in enumerate(text.terms))
    if intent.mood == "command" and (enquires or not commands):
        yield Fault("wrong_act", f"The text reports or enquires. It should tell the assistant to act: {purpose}.")
    if intent.mood == "any" and not (commands or enquires or "?" in text.query or text.terms[0] in ENQUIRING):
        yield Fault("wrong_act", f"The text reports something. It should ask: {purpose}.")
    if intent.mood == "question" and "?" not in text.query and not _INDIRECT_QUESTION.search(text.query):
        yield Fault("wrong_act", f"The text asks no question, which {purpose} does.")
    if intent.mood == "statement" and all(one.endswith("?") or is_pleasantry(one) for one in sentences(text.query)):
        yield Fault("wrong_act", f"The text only asks, and {purpose} states something.")


def _commands(text: Text, verb: int) -> bool:
    ends = [at for at, term in enumerate(text.terms) if term in SENTENCE_ENDS]
    start = max((at + 1 for at in ends if at < verb), default=0)
    lead = " ".join(text.words[start:verb]).rpartition(",")[2].split()
    if lead and lead[0] in _ENQUIRIES and lead[1:2] not in (["about"], ["don't"]):
        return False
    sentence = f" {' '.join(text.words[start : min((at for at in ends if at > verb), default=None)])} "
    if any(appeal in sentence for appeal in _APPEALS):
        return True
    has_subject = not _SUBJECTS.isdisjoint(lead) or not ARTICLES.isdisjoint(lead[:1])
    return not has_subject and not re.search(r"\w{3}(?:ed|ing)$", text.words[verb].split()[0])
