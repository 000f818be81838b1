from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.tasks.domain_task import DomainTask
from toqb_ray.tasks.meanings.domain import MeaningDomain
from toqb_ray.tasks.task import Brief, Skip


class Realise(DomainTask[MeaningDomain]):
    def prepare(self, source: Dialogue) -> Brief | Skip:
        raise NotImplementedError
