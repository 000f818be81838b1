"""The part of a domain file that drives the checks."""

from toqb_ray.config import Section


class Rules(Section):
    pass
