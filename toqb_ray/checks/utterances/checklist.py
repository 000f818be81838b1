"""The checks of one sentence's descriptions. They compare `SentenceFeatures`, so they serve every language."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from toqb_ray.checks.replies import unwrapped
from toqb_ray.checks.text.pleasantries import without_pleasantries
from toqb_ray.checks.utterances.features import Figure, SentenceFeatures, SentenceReader
from toqb_ray.checks.verdict import Fault, FaultKind, Verdict, certain_first
from toqb_ray.corpora.dialogue import Turn
from toqb_ray.language.script import is_japanese, normalised
from toqb_ray.language.sentences import sentences_in

NOTHING = "NOTHING"
"""What the model answers for a sentence with nothing to describe."""

_NOTHING = re.compile(r"\W*(?:nothing(?: to describe)?|none|なし)\W*", re.I)
_LABEL = re.compile(r"^\W{0,4}(?:descriptions?|rewrite|rewritten)\W{0,2}:\**|^ *(?:[-*•・]|\d\.(?= ))", re.I | re.M)
_LOOP = re.compile(r"(\D.{3,60}?)\1\1")
_MAX_ADDED = 400
"""Characters beyond the length of the sentence and its context."""


class SentenceChecklist:
    def __init__(self, turns: Sequence[Turn], reader: SentenceReader) -> None:
        """The sentence is the last turn."""
        self._turns, self._reader = turns, reader
        self.examples: Sequence[str] = ()
        self.said = reader.read(turns[-1].text)
        self._context = [reader.read(turn.text) for turn in turns[:-1]]
        self._sources = [self.said, *self._context]
        self._context_things = {term for one in self._context for term in one.things} - self.said.words.keys()

    @property
    def nothing_to_describe(self) -> str:
        """The reason to skip the sentence, or empty."""
        said = self.said
        # Thanks for an offer may take it up, or not. That is for the model to say.
        replies = said.reply == "yes" or (said.reply and not said.courteous)
        if said.small_talk and not (self._question or (replies and self._proposal)):
            return "it is small talk"
        has_content = self._question or any(one.needed or one.things or one.figures for one in self._sources)
        if self._needs_context and not has_content:
            return "what it refers to is not in its context. Raise `context` in the domain file"
        return ""

    @cached_property
    def stands_alone(self) -> bool:
        """The sentence, less any greeting, would pass as its own description."""
        return self.check(without_pleasantries(self.said.text)).ok and not self.said.small_talk

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        lines = _LABEL.sub("", normalised(unwrapped(text))).split("\n")
        query = unwrapped(("" if is_japanese(text) else " ").join(filter(None, map(str.strip, lines))))
        if cut_off:
            return Verdict(query, (Fault("cut_off", "The description was cut off.", certain=True),))
        if _NOTHING.fullmatch(query) and self._may_be_nothing:
            return Verdict("", coverage=0.0)
        if _NOTHING.fullmatch(query) or not any(map(str.isalnum, query)):
            return _refused(query, "missing", "The sentence has something to describe, and this is no description.")
        if len(query) > sum(len(turn.text) for turn in self._turns) + _MAX_ADDED:
            return _refused(query, "repeated", "The description is far longer than its source.")
        answer = self._reader.read(query, self._sources)
        checks = (self._invented, self._missing, self._figures, self._negation, self._sense, self._dangling)
        of_turns = [fault for check in checks for fault in check(answer)]
        faults = [*self._reader.form_faults(answer, "" if self.said.small_talk else self.said.text), *of_turns]
        if _repeats(query):
            faults.append(Fault("repeated", "The description repeats itself.", not _repeats(self.said.text)))
        return Verdict(
            query,
            certain_first(faults),
            coverage=min(len(self._context_things & answer.words.keys()) / 3, 1.0) if self._needs_context else 1.0,
            verified_by=() if of_turns else ("turns",),
        )

    @cached_property
    def _proposal(self) -> list[str]:
        """The assistant's last sentences, as far as a yes or a no could be about them."""
        reader = self._reader
        sentences = sentences_in(next((turn.text for turn in reversed(self._turns) if turn.speaker == "system"), ""))
        substantive = [one for one in sentences if not reader.is_open_question(one) and not reader.read(one).small_talk]
        moved_on = any(map(reader.is_open_question, sentences[-1:])) and not any(map(reader.is_question, substantive))
        return [] if moved_on else substantive

    @cached_property
    def _question(self) -> SentenceFeatures | None:
        """The assistant's question, if nothing said since has answered it."""
        questions = list(filter(self._reader.is_question, self._proposal))
        if questions and (self._turns[-2].speaker == "system" or _says_nothing(self._context[-1])):
            return self._reader.read(questions[-1])
        return None

    @property
    def _meant(self) -> SentenceFeatures:
        """A bare yes says what the question says."""
        return self._question if self._question and self.said.small_talk and self.said.reply != "no" else self.said

    @property
    def _may_be_nothing(self) -> bool:
        said = self.said
        if said.small_talk:
            return not (said.reply and self._question) and not (said.reply == "yes" and not said.courteous)
        answers = said.reply and self._question
        return said.courteous and not (answers or said.needed or said.leeway or said.enquires or _firm(said.figures))

    @cached_property
    def _needs_context(self) -> bool:
        """Whether the sentence cannot be understood alone."""
        said = self.said
        elliptic = not said.things and (not said.details if said.indifferent else said.reply or said.details)
        return bool(said.pointers or said.small_talk or elliptic)

    def _invented(self, answer: SentenceFeatures) -> Iterator[Fault]:
        if new := answer.details.difference(*(one.words for one in self._sources)):
            shown = {term for example in self.examples for term in self._reader.read(example).details}
            if new & shown:
                yield Fault("leaked", f"{_quoted(answer, new & shown)} comes from an example, not from this dialogue.")
            if new - shown:
                yield Fault("invented", f"{_quoted(answer, new - shown)} is in neither the sentence nor its context.")

    def _missing(self, answer: SentenceFeatures) -> Iterator[Fault]:
        if lost := self.said.needed - answer.words.keys():
            yield Fault("missing", f"The description leaves out {_quoted(self.said, lost)}.")

    def _figures(self, answer: SentenceFeatures) -> Iterator[Fault]:
        known = [figure for source in self._sources for figure in source.figures]
        new = [figure for figure in _firm(answer.figures) if not any(map(figure.matches, known))]
        for figure in _firm(self._meant.figures):
            alike = [one for one in _firm(answer.figures) if figure.unit and one.unit == figure.unit]
            kept = [one for one in alike or answer.figures if one.matches(figure)]
            # Beside another figure of its unit, a new one may be their sum.
            only = [one.unit for one in known].count(figure.unit) == 1
            if not kept and (other := next((one for one in alike if one in new), None)):
                yield Fault("wrong_value", f'The description gives "{other.text}" for "{figure.text}".', only)
            elif not kept:
                yield Fault("missing", f'The description leaves out "{figure.text}", or has it count something else.')
            elif figure.bound and all(one.bound != figure.bound for one in kept):
                detail = f'"{figure.text}" is the {figure.bound} that will do, and the description does not say so.'
                yield Fault("wrong_value", detail, only and figure.unit != "time" and all(one.bound for one in kept))
        for figure in new:
            yield Fault("wrong_value", f'The figure "{figure.text}" is in neither the sentence nor its context.')

    def _negation(self, answer: SentenceFeatures) -> Iterator[Fault]:
        said = self.said
        refuses = said.reply == "no" and not (said.needed or said.figures or said.enquires)
        # A bare yes takes over the question's own negation.
        meant = self._question if self._question and said.small_talk and not refuses else said
        flipped = (meant.denied - meant.affirmed) & (answer.affirmed - answer.denied) & meant.details
        if self._question and said.reply == "no" and not said.figures:
            acts = self._question.needed - self._question.details
            flipped |= acts & (answer.affirmed - answer.denied - said.words.keys())
        dropped = answer.denials < said.denials and (not answer.denials or said.denied & said.details - answer.denied)
        if flipped or dropped or ((refuses or said.indifferent) and not answer.denials + answer.leeway):
            yield Fault("negation", "The sentence says no to something, and the description does not.")
        echoed = any(answer.denied & answer.details & one.denied - said.denied for one in self._context)
        allowed = said.denials + said.leeway + (said.reply == "no") + echoed
        flipped = (answer.denied - said.denied) & (said.affirmed - answer.affirmed) & said.details
        added = answer.denials > allowed and (answer.denied - said.denied or len(answer.denied) < answer.denials)
        if flipped or added or (answer.hedges and not allowed):
            yield Fault("negation", "The description says no to something that the sentence does not.")

    def _sense(self, answer: SentenceFeatures) -> Iterator[Fault]:
        said = self.said
        settled = said.words.keys() | {term for term, _ in said.roles}
        for source in self._sources:
            lost, gained = source.roles - answer.roles, answer.roles - source.roles
            flipped = {term for term, _ in lost} & {term for term, _ in gained}
            if flipped if source is said else flipped - settled:
                certain = source is said and len(flipped - {""}) > 1
                yield Fault("swapped", "The description mixes up the start of the journey and its end.", certain)
        if said.enquires and not answer.may_enquire:
            yield Fault("wrong_act", "The sentence asks a question, and the description states a fact.")
        elif answer.enquires and not (said.enquires or said.may_enquire or said.small_talk):
            yield Fault("wrong_act", "The description asks a question that the sentence does not.")

    def _dangling(self, answer: SentenceFeatures) -> Iterator[Fault]:
        if answer.pointers:
            yield Fault("dangling", f'"{answer.pointers[0]}" refers to something outside the description.')
        elif self._needs_context and not self.said.names and not self._says_what_is_meant(answer):
            yield Fault("dangling", "The description does not say what in the context is meant.")

    def _says_what_is_meant(self, answer: SentenceFeatures) -> bool:
        if self._context_things:
            adds_a_figure = len(_firm(answer.figures)) > len(_firm(self.said.figures))
            return adds_a_figure or not self._context_things.isdisjoint(answer.words)
        # "Which area?" names no thing, and its own words are all that there is to fill in.
        asked = self._question.words.keys() - self.said.words.keys() if self._question else set()
        fills_in = any(len(term) > 3 for term in asked & answer.words.keys())
        return bool(answer.needed or answer.things or answer.figures or fills_in)


def _says_nothing(features: SentenceFeatures) -> bool:
    return features.small_talk and not features.reply


def _firm(figures: Sequence[Figure]) -> list[Figure]:
    return [figure for figure in figures if not figure.loose]


def _quoted(features: SentenceFeatures, terms: set[str]) -> str:
    words = dict.fromkeys(word for term, word in features.words.items() if term in terms)
    return ", ".join(f'"{word[:40]}"' for word in list(words)[:6])


def _refused(query: str, kind: FaultKind, detail: str) -> Verdict:
    return Verdict(query, (Fault(kind, detail, certain=True),), coverage=0.0)


def _repeats(text: str) -> bool:
    """By characters, as Japanese has no spaces."""
    sentences = [sentence.lower().rstrip(".?!。") for sentence in sentences_in(text)]
    return len(set(sentences)) < len(sentences) or bool(_LOOP.search(text))
