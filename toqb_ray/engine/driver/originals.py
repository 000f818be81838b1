"""A rerun on an output that has kept personal data. It says what replacing would change, and waits for a choice."""

from collections import Counter
from collections.abc import Sequence

from toqb_ray.analysis.trust import replaced_counts
from toqb_ray.corpora.files import InputFile
from toqb_ray.engine.job import Job
from toqb_ray.engine.planning.reading import ItemReader, ReadStats
from toqb_ray.errors import UsageError
from toqb_ray.llm.request import Reply
from toqb_ray.llm.spend import dollars
from toqb_ray.privacy.key import KEY_VARIABLE, is_saved
from toqb_ray.privacy.pseudonymiser import Pseudonymiser
from toqb_ray.settings import Settings
from toqb_ray.store.layout import PRIVACY
from toqb_ray.store.writer import Writer

_SAMPLE = 300


def cost_of_replacing(settings: Settings, job: Job, files: Sequence[InputFile], writer: Writer) -> str:
    """Empty if there is nothing to choose."""
    if not (stored := _items_with_originals(settings, job, writer) if files else 0):
        return ""
    reader, stats = ItemReader([one.task for one in job.tasks.values()], Pseudonymiser.of(None), _SAMPLE), ReadStats()
    if not any(map(reader.is_private, files)):
        return ""
    sample = [item for _, item, _ in reader.with_stand_ins(reader.all_originals(files, stats))]
    changed = [item.replaced for item in sample if item.replaced]
    if not changed and max(stats.counts.values(), default=0) < _SAMPLE:
        return ""
    share, spend = len(changed) / len(sample), writer.manifest.spend
    part = share * stored / max(stored, writer.manifest.rows)
    tokens = Reply((), round(part * spend.prompt_tokens), round(part * spend.completion_tokens))
    usd = job.endpoint_states[job.generating[0]].endpoint.usd(tokens)
    return (
        f"This output holds its dialogues as they were written, and personal data is now replaced unless told. "
        f"Nothing was bought now. {len(changed):,} of the first {len(sample):,} items would change "
        f"({replaced_counts(Counter(kind for kinds in changed for kind in kinds))}). So up to about "
        f"{round(share * stored):,} of its {stored:,} would be bought again, which by its spend so far is "
        f"{round(part * spend.requests):,} requests and {round(part * spend.tokens):,} tokens"
        f"{f', or {dollars(usd)}' if usd else ''}. To go on as before, add --personal-data keep. With "
        "--personal-data replace the rows get stand-ins, but the journal and the reviews keep the originals: "
        "for an output with none, choose a new --output."
    )


def _items_with_originals(settings: Settings, job: Job, writer: Writer) -> int:
    manifest, has_a_key = writer.manifest, is_saved(writer.store)
    if (
        settings.personal_data != "keep"
        and not has_a_key
        and any(one.personal.replaced for one in manifest.domains.values())
    ):
        raise UsageError(
            f"{writer.store.root}/{PRIVACY} is missing. It has the key of the stand-ins for personal data, or the mark "
            f"of {KEY_VARIABLE}, and without it answers would be bought again. Put it back, or choose another output."
        )
    if settings.personal_data:
        return 0
    if not manifest.domains:  # its run never got as far as publishing
        return 0 if has_a_key else max(0, manifest.spend.requests - 1)  # less its probe
    may_be_renamed = not job.tasks.keys() <= manifest.domains.keys()
    domains = (one for name, one in manifest.domains.items() if name in job.tasks or may_be_renamed)
    return sum(one.plain.total for one in domains if one.keeps_personal_data)
