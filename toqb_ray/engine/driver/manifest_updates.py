"""What a run puts in the manifest about its domains, and what it can tell from there before it reads its input."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from toqb_ray.corpora import plugins
from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.engine.job import FinishedPartition, Job
from toqb_ray.engine.preflight import code_digest
from toqb_ray.ids import digest
from toqb_ray.settings import Settings
from toqb_ray.store.manifest import Counts, Manifest
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.repartition import recipe


@dataclass
class RunRecord:
    settings: Settings
    job: Job
    files: Sequence[InputFile]

    def is_finished(self, manifest: Manifest) -> bool:
        """Whether the last run of each domain had these very files and settings, and left nothing to do."""
        # A plugin's code, and the items that a task makes itself, have no stamp.
        if plugins.readers() or any(one.task.own_items(0) is not None for one in self.job.tasks.values()):
            return False
        domains = [(manifest.domains.get(name), own) for name, own in self.fingerprints().items()]
        retry = self.settings.retry_failed
        return all(one and one.fingerprint == own and not (retry and one.counts.failed) for one, own in domains)

    def recorder(
        self, former_names: dict[str, list[str]], judge: JudgeCheck
    ) -> Callable[[Manifest, list[FinishedPartition]], Manifest]:
        def record(manifest: Manifest, finished: list[FinishedPartition]) -> Manifest:
            manifest = manifest.with_shards((one.index, one.shards) for one in finished)
            judged = {name for one in finished for name in one.statuses}
            for name in {name for one in finished for name in one.shards} & manifest.domains.keys():
                domain = manifest.domains[name]
                if name not in self.job.tasks:  # it has lost rows to its new name
                    manifest = manifest.with_domain(name, fingerprint=domain.fingerprint and digest(domain.fingerprint))
                    continue
                definition = self.job.tasks[name].task.definition
                manifest = manifest.with_domain(
                    name,
                    definition=definition,
                    fingerprint="",
                    recipe=recipe(definition, manifest.settings),
                    former_names=tuple(dict.fromkeys([*domain.former_names, *former_names.get(name, ())])),
                    judged=judge.of(name) if name in judged else domain.judged,
                    awaits_judge=False,
                    keeps_personal_data=self.settings.personal_data == "keep",
                )
            return manifest

        return record

    def concluded(self, manifest: Manifest, left: Counter[str]) -> Manifest:
        for name, own in self.fingerprints().items():
            manifest = manifest.with_domain(name, fingerprint="" if left[name] else own)
        return manifest

    def fingerprints(self) -> dict[str, str]:
        """By domain, a digest of all that decides which rows it gets, and what they say."""
        stamps = [(file.path, file.named, file.stamp) for file in self.files]
        adds, keeps = self.settings.same_id == "add", self.settings.personal_data == "keep"
        taken = self.settings.model_dump(include={"limit", "sample", "seed", "target"})
        read = digest(stamps, taken, adds, keeps, code_digest("corpora", "privacy"))
        return {name: digest(read, one.version, *one.variants) for name, one in self.job.tasks.items()}


def mostly_refused(manifest: Manifest, domains: Sequence[str]) -> str:
    """Why a run in which every item has its row is still no success, if it is none."""
    counts = sum((manifest.domains[name].plain for name in domains if name in manifest.domains), Counts())
    if counts.failed <= counts.verified + counts.unverified:
        return ""
    return (
        f"{counts.failed:,} of {counts.total:,} items got no answer. `toqb show` gives the endpoint's reasons. "
        "Once their cause is mended, run again with --retry-failed."
    )


def report_on(output: str, manifest: Manifest) -> None:
    from toqb_ray.analysis.report import write_report  # polars is slow to import
    from toqb_ray.store.dataset import Dataset

    write_report(Dataset(open_store(output), manifest))
