"""What a domain file with `task: utterances` may say."""

from typing import Literal

from pydantic import NonNegativeInt

from toqb_ray.tasks.domain import DialogueExample, Domain


class UtteranceDomain(Domain):
    task: Literal["utterances"] = "utterances"
    context: NonNegativeInt = 1
    """How many turns before a sentence's own are shown with it. A run of lines by one speaker is one turn."""
    examples: tuple[DialogueExample, ...] = ()
    """The last line of each `dialogue` is the sentence, and `query` is its description."""
