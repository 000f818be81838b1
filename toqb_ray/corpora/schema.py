"""The `schema.json` of SGD and MultiWOZ 2.2, which describes each service's slots."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from toqb_ray.corpora.files import find_files
from toqb_ray.corpora.io.content import decoded_text, parse_json
from toqb_ray.errors import UsageError
from toqb_ray.store.objects.locations import open_store

_LEVELS_UP = 3


class SlotSchema(Struct, frozen=True):
    name: str
    description: str = ""
    categorical: bool = field(default=False, name="is_categorical")
    values: tuple[str, ...] = field(default=(), name="possible_values")


class _ServiceSchema(Struct):
    service_name: str
    slots: tuple[SlotSchema, ...] = ()


def read_schema(paths: Iterable[str]) -> dict[str, dict[str, SlotSchema]]:
    """By service, then by slot. Where two schemas describe a service, the nearer one counts."""
    folders = dict.fromkeys(file.path.rpartition("/")[0] for file in find_files(paths))
    services: dict[str, dict[str, SlotSchema]] = {}
    for folder in dict.fromkeys(_outwards(list(folders))):
        for service in _services_in(folder):
            services.setdefault(service.service_name, {slot.name: slot for slot in service.slots})
    return services


def _outwards(folders: list[str]) -> Iterator[str]:
    for _ in range(_LEVELS_UP + 1):
        yield from folders
        folders = [above for folder in folders if (above := folder.rpartition("/")[0]) not in ("", "s3:/")]


def _services_in(folder: str) -> list[_ServiceSchema]:
    path = f"{folder}/schema.json"
    try:
        data = open_store(folder or "/").get("schema.json")
    except UsageError:  # the folders above the input need not be the user's to read
        return []
    # Many other things are called schema.json.
    if data is None or b'"service_name"' not in data:
        return []
    return list(parse_json(path, decoded_text(path, data), list[_ServiceSchema]))
