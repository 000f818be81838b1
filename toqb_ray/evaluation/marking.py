"""One answer against its gold."""

import re
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from toqb_ray.checks.matching.values import same_value
from toqb_ray.checks.verdict import required
from toqb_ray.evaluation.answers import Prediction, plain_name
from toqb_ray.evaluation.exam import Exam, Question

Pairs = list[tuple[str, str]]


class Mark(Struct, frozen=True, gc=False):
    question: Question
    answer: Prediction | None
    right: Pairs
    wrong: Pairs
    """Given, and not in the gold."""
    missed: Pairs

    @property
    def joint(self) -> bool:
        return self.answer is not None and not self.wrong and not self.missed

    @property
    def intent(self) -> bool:
        right = map(plain_name, (self.question.intent, *self.question.other_intents))
        return self.answer is not None and plain_name(self.answer.intent) in right


def mark(question: Question, answer: Prediction | None, exam: Exam) -> Mark:
    same = partial(same_value, exam.rules, today=question.today)
    missed = list(required(question.slots))
    needed = {name for name, _ in missed}
    right: Pairs = []
    wrong: Pairs = []
    for name, value in _given(question, answer, exam):
        if hit := next((gold for gold in missed if gold[0] == name and same(name, gold[1], value)), None):
            missed.remove(hit)
            right.append(hit)
            continue
        stated = [slot.value for slot in question.slots if slot.name == name]
        if name in needed:
            free = any(same(name, gold, value) for gold in stated)  # an optional value, or a right one said twice
        else:
            rule = exam.domain.rule_for(name)
            free = bool(stated or (rule and rule.optional))
        if not free and name not in question.unchecked:
            wrong.append((name, value))
    return Mark(question, answer, right, wrong, missed)


def _given(question: Question, answer: Prediction | None, exam: Exam) -> Iterator[tuple[str, str]]:
    """Under the corpus's spelling of each name. "A or b" is two values, and so is "a, b" where the gold has several."""
    for name, value in answer.slots if answer else ():
        if name not in exam.menu:
            name = next((known for known in exam.menu if plain_name(known) == plain_name(name)), name)
        golds = [slot.value for slot in question.slots if slot.name == name]
        whole = any(gold.casefold() == value.casefold() for gold in golds)
        several = len(golds) > 1 and not any(same_value(exam.rules, name, gold, value) for gold in golds)
        for part in [value] if whole else re.split(r"\s+or\s+" + r"|\s*[,;]\s+" * several, value):
            yield name, part
