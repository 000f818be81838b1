"""What is known of the checks behind a set of queries, in the same words wherever it is shown."""

from toqb_ray.analysis.inference import Share
from toqb_ray.store.manifest import PlantedFaults

_NO_JUDGE = (
    "No judge read these queries. Rules checked their values, their form, and that they add no new detail. "
    "Whether each asks for the right action, and for all of it, went unchecked."
)


def trust(judged: PlantedFaults | None) -> str:
    if judged is None:
        return _NO_JUDGE
    if not judged.planted:
        return (
            f"The judge was {judged.judge}. No fault was planted among these queries, so it was not measured on them."
        )
    return (
        f"The judge, {judged.judge}, caught {judged.caught} of {judged.planted} planted faults: "
        f"{Share.of(judged.caught, judged.planted)}. "
        "These are easy faults, made by code, and it will catch fewer real ones."
    )
