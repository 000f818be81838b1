"""The `retrieval` settings, after Yejin Yoon's proposal "Dialogue Retrieval for LLM-based ToD" (2023)."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, model_validator

from toqb_ray.config import Section
from toqb_ray.corpora.dialogue import Turn


class Weights(Section):
    slots: NonNegativeFloat = 3
    domain: NonNegativeFloat = 1
    user: NonNegativeFloat = 1
    system: NonNegativeFloat = 0.25


class Retrieval(Section):
    method: Literal["weighted", "plain", "utterance_wise", "random", "none"] = "weighted"
    key: Literal["dialogue", "last"] = "dialogue"
    """What is compared: the whole dialogue, or its last two utterances."""
    scorer: Literal["lexical", "embeddings"] = "lexical"
    shots: int = Field(default=3, ge=0, le=100)
    earlier: float = Field(default=0.3, ge=0, le=1, alias="lambda")
    """For `utterance_wise`, the weight of the utterance before the last."""
    weights: Weights = Weights()
    """For `weighted`: of the same slot names, the same domain, and like words from each speaker."""

    @model_validator(mode="before")
    @classmethod
    def _method_alone(cls, given: Any) -> Any:
        return {"method": given} if isinstance(given, str) else given

    def views(self, turns: Sequence[Turn]) -> list[tuple[float, str]]:
        """The texts to compare with the same parts of an example, each after its weight."""
        key = turns[-2:] if self.key == "last" else turns
        match self.method:
            case "plain":
                return [(1, _joined(key))]
            case "utterance_wise":
                return [(self.earlier, _joined(turns[-2:-1])), (1 - self.earlier, _joined(turns[-1:]))]
            case "weighted":
                return [
                    (self.weights.user, _joined([turn for turn in key if turn.speaker != "system"])),
                    (self.weights.system, _joined([turn for turn in key if turn.speaker == "system"])),
                ]
        return []


def _joined(turns: Sequence[Turn]) -> str:
    return "\n".join([turn.text for turn in turns])
