from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.tasks.domain_task import DomainTask
from toqb_ray.tasks.task import Brief, Skip
from toqb_ray.tasks.utterances.domain import UtteranceDomain


class Describe(DomainTask[UtteranceDomain]):
    def prepare(self, source: Dialogue) -> Brief | Skip:
        raise NotImplementedError
