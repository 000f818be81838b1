from typing import Literal

from toqb_ray.tasks.domain import Domain


class UtteranceDomain(Domain):
    task: Literal["utterances"] = "utterances"
