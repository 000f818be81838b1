"""What a run records in the manifest: each finished partition, and at the end that its domains are finished."""

from collections.abc import Callable, Mapping

from toqb_ray.engine.driver.judge_check import JudgeCheck
from toqb_ray.engine.job import FinishedPartition, Job
from toqb_ray.ids import digest
from toqb_ray.settings import Settings
from toqb_ray.store.layout import REPORT
from toqb_ray.store.manifest import Manifest, PlantedFaults
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.repartition import recipe
from toqb_ray.store.writer import Writer


def with_partitions(
    settings: Settings,
    job: Job,
    former_names: Mapping[str, list[str]],
    judge: JudgeCheck,
    manifest: Manifest,
    finished: list[FinishedPartition],
) -> Manifest:
    manifest = manifest.with_shards((one.index, one.shards) for one in finished)
    judged = {name for one in finished for name in one.statuses}
    for name in {name for one in finished for name in one.shards} & manifest.domains.keys():
        domain = manifest.domains[name]
        if name not in job.tasks:  # it has lost rows to its new name
            manifest = manifest.with_domain(name, fingerprint=domain.fingerprint and digest(domain.fingerprint))
            continue
        definition = job.tasks[name].task.definition
        manifest = manifest.with_domain(
            name,
            definition=definition,
            fingerprint="",
            recipe=recipe(definition, manifest.settings),
            former_names=tuple(dict.fromkeys([*domain.former_names, *former_names.get(name, ())])),
            judged=_latest_measure(domain.judged, judge.of(name)) if name in judged else domain.judged,
            awaits_judge=False,
            keeps_personal_data=settings.personal_data == "keep",
        )
    return manifest


def _latest_measure(before: PlantedFaults | None, now: PlantedFaults | None) -> PlantedFaults | None:
    """A run that planted nothing for the same judge leaves its earlier result standing."""
    return before if before and now and now.judge == before.judge and not now.planted else now


def take_in_reviews(writer: Writer) -> bool:
    """Puts reviewers' new decisions in the tables. Returns whether there were any."""
    if behind := writer.manifest.behind_on_reviews(writer.store):
        from toqb_ray.store.reviews.overlay import apply_reviews  # polars is slow to import

        apply_reviews(writer)
    return bool(behind)


def conclude(
    writer: Writer, fingerprints: Mapping[str, str], report: Callable[[Manifest], None], *, rows_changed: bool
) -> None:
    """Takes in the latest decisions and writes the report. Only then do the fingerprints mark domains as finished."""
    was_reviewed = take_in_reviews(writer)
    manifest, rows_changed = writer.manifest, rows_changed or was_reviewed
    for name, fingerprint in fingerprints.items():
        if fingerprint and was_reviewed and manifest.settings.get("variants"):
            fingerprint = digest(fingerprint)  # it is finished, but a rerun may have variants to make
        manifest = manifest.with_domain(name, fingerprint=fingerprint)
    if manifest.domains and (rows_changed or manifest != writer.manifest or not writer.store.get(REPORT, (0, 1))):
        report(manifest)
    if manifest != writer.manifest:
        writer.commit(manifest)


def report_on(output: str, manifest: Manifest) -> None:
    from toqb_ray.analysis.report import write_report  # polars is slow to import
    from toqb_ray.store.dataset import Dataset

    write_report(Dataset(open_store(output), manifest))
