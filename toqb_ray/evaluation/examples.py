"""The pools that an assistant's examples come from: of queries, and of dialogues up to each turn."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from toqb_ray.checks.verdict import required
from toqb_ray.corpora.dialogue import Dialogue, Turn, bare
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.dataset import EvalSet, states
from toqb_ray.privacy.pseudonymiser import Pseudonymiser
from toqb_ray.retrieval.pool import Pool
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.retrieval.shots import Shot
from toqb_ray.tasks.example_pools import read_pool
from toqb_ray.tasks.kinds import task_for


class Examples:
    """With no paths, they are the domain's own. No dialogue that is being scored is ever one."""

    def __init__(
        self, own: EvalSet, paths: Sequence[str], design: Retrieval, pseudonymiser: Pseudonymiser | None
    ) -> None:
        self._set, self._paths, self._design, self._pseudonymiser = own, paths, design, pseudonymiser

    def for_queries(self) -> Pool | None:
        shots = [replace(shot, turns=(Turn("user", shot.answer),)) for shot in self._sources if shot.answer]
        return self._pool(shots, "query")

    def for_turns(self) -> Pool | None:
        shots = [
            replace(shot, turns=turns, details=required(slots))
            for shot in self._sources
            if any(turn.slots for turn in shot.turns)
            for turns, slots in states(Dialogue(shot.dialogue_id, shot.turns), self._set.rules)
        ]
        return self._pool(shots, "annotated dialogue")

    @cached_property
    def _sources(self) -> list[Shot]:
        domain, task = self._set.domain, task_for(self._set.domain)
        shots = read_pool(task, self._paths, self._pseudonymiser) if self._paths else task.own_shots
        # A domain file's examples may name no intent. With several to choose from, a guess would mislead.
        usual = (
            "".join(self._set.intents)
            if len(self._set.intents) == 1
            else ""
            if self._set.intents
            else domain.label or domain.name
        )
        return [
            replace(shot, intent=shot.intent or usual)
            for shot in shots
            # One whose slots are not given would teach the model to find none.
            if shot.details or shot.intent or any(turn.slots for turn in shot.turns)
            if bare(shot.dialogue_id) not in self._set.held_out
            and all(name in self._set.slot_names for name, _ in shot.details)
        ]

    def _pool(self, shots: list[Shot], what: str) -> Pool | None:
        if self._design.method == "none" or not (shots or self._paths):
            return None
        if not shots:
            raise UsageError(
                f"--examples has no {what} with the slots of {self._set.domain.name} but those that are being scored, "
                "and the test split. Score a part with --split, or give other examples."
            )
        return Pool(shots, self._design, self._set.domain.name)
