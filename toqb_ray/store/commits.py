"""Reading an output's latest manifest, in any format so far."""

import re

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.errors import UsageError
from toqb_ray.ids import PLAIN
from toqb_ray.store.layout import COMMITS, MANIFEST
from toqb_ray.store.manifest import FORMAT_VERSION, DomainSummary, Manifest, PersonalCounts, PlantedFaults, Shard
from toqb_ray.store.objects.protocol import Store

_COMMIT = re.compile(rf"{COMMITS}/(\d{{16}})\.json")


class _FormatVersion(Struct):
    format_version: int


def commit_file(number: int) -> str:
    return f"{COMMITS}/{number:016}.json"


def commit_numbers(store: Store) -> list[int]:
    return [int(match[1]) for name in store.sizes(COMMITS) if (match := _COMMIT.fullmatch(name))]


def read_manifest(store: Store) -> Manifest | None:
    """The latest commit. `manifest.json` is a copy of it, which a crash or a late write may have left behind."""
    while True:
        copy = read_copy(store)
        latest = max(commit_numbers(store), default=0)
        if latest <= (copy.commit if copy else 0):
            return copy
        if manifest := _read(store, commit_file(latest)):  # or else a newer one has just replaced it
            return manifest


def read_copy(store: Store) -> Manifest | None:
    return _read(store, MANIFEST)


def require_manifest(store: Store) -> Manifest:
    manifest = read_manifest(store)
    if manifest is None:
        raise UsageError(f"{store.root} has no {MANIFEST}. Give the --output of a run.")
    return manifest


def _read(store: Store, name: str) -> Manifest | None:
    data = store.get(name)
    if data is None:
        return None
    try:
        version = msgspec.json.decode(data, type=_FormatVersion).format_version
        if version > FORMAT_VERSION:
            raise UsageError(
                f"{store.root} has format version {version}, and this toqb reads up to {FORMAT_VERSION}. "
                "Upgrade toqb-ray, or choose another output."
            )
        manifest = msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError as error:
        raise UsageError(f"{store.root}/{name} is not a toqb manifest ({error}). Choose another output.") from None
    return manifest if version > 1 else _from_format_1(manifest)


def _from_format_1(manifest: Manifest) -> Manifest:
    """Format 1 is one partition, whose shard may have several files a table. It has no gold and no stand-ins."""
    judge = manifest.settings.get("judge")
    judged = PlantedFaults(judge.get("model") or manifest.settings["model"], 0, 0) if judge else None

    def upgraded(domain: DomainSummary) -> DomainSummary:
        shard = Shard(
            domain.files,
            domain.counts,
            domain.reasons,
            without_gold=domain.counts.verified,
            without_judge=0 if judged else domain.counts.verified,
            personal=PersonalCounts(kept=domain.counts.total),
            waiting={PLAIN: domain.reasons.get("not answered yet", 0)},  # it has no field for this
        )
        return replace(domain.with_shards({0: shard}), awaits_judge=True, keeps_personal_data=True, judged=judged)

    return replace(manifest, domains={name: upgraded(one) for name, one in manifest.domains.items()})
