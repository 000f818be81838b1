"""Telling, without reading the input, that a run would change nothing."""

from collections.abc import Mapping, Sequence

from toqb_ray.corpora import plugins
from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.job import Job
from toqb_ray.engine.preflight import code_digest
from toqb_ray.ids import digest
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import Manifest


def domain_fingerprints(settings: Settings, job: Job, files: Sequence[InputFile]) -> dict[str, str]:
    """By domain, a digest of all that decides which rows it gets, and what they say."""
    stamps = [(file.path, file.named, file.stamp) for file in files]
    adds, keeps = settings.same_id == "add", settings.personal_data == "keep"
    taken = settings.model_dump(include={"limit", "sample", "seed", "target"})
    read = digest(stamps, taken, adds, keeps, code_digest("corpora", "privacy"))
    return {name: digest(read, one.version, *one.variants) for name, one in job.tasks.items()}


def is_finished(settings: Settings, job: Job, fingerprints: Mapping[str, str], manifest: Manifest) -> bool:
    """Whether the last run of each domain had the same fingerprint, and left nothing to do."""
    # A plugin's code, and the items that a task makes itself, have no stamp.
    if plugins.readers() or any(one.task.own_items(0) is not None for one in job.tasks.values()):
        return False
    domains = [(manifest.domains.get(name), own) for name, own in fingerprints.items()]
    retry = settings.retry_failed
    return all(one and one.fingerprint == own and not (retry and one.counts.failed) for one, own in domains)
