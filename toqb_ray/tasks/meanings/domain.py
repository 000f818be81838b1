from typing import Literal

from toqb_ray.tasks.domain import Domain


class MeaningDomain(Domain):
    task: Literal["meanings"] = "meanings"
