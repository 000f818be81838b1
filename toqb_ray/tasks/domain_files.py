"""Finding domain files by name, path, folder or glob, and joining each to those that it extends."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from toqb_ray.config import merged, read_as_json, read_extended, read_yaml
from toqb_ray.corpora.public.fetch import fetched
from toqb_ray.errors import UsageError, nearest
from toqb_ray.paths import shipped
from toqb_ray.store.objects.locations import expand
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.kinds import parse_domain

DomainSource = str | dict[str, Any]
"""A name, a path, or from Python what a file would hold."""

_NOT_INHERITED = ("name", "description", "label")


def built_in_domains() -> dict[str, Path]:
    return {name: path for name, path in _shipped().items() if not name.startswith("_")}


def is_path(source: str, folder: Path = Path()) -> bool:
    """A bare word is a built-in domain's name, unless only a folder has it."""
    return any(mark in source for mark in "./\\*?") or (source not in _shipped() and (folder / source).is_dir())


def find_domains(sources: Iterable[str]) -> list[Path]:
    """In a folder or a glob, a file whose name starts with `_` is only there to be extended."""
    paths: list[Path] = []
    for source in sources:
        if not is_path(source):
            paths.append(_locate(source, Path()))
            continue
        if "://" in source:
            raise UsageError(f"{source}: a domain file is read from this machine. Copy it here first.")
        found = [
            Path(path) for path, _, named, _ in expand(source) if named or (is_yaml(path) and Path(path).name[0] != "_")
        ]
        if not found:
            raise UsageError(f"Cannot read {source}: there is no such domain file. Check the path.")
        paths += found
    return list(dict.fromkeys(paths))


def load_domains_from(sources: Iterable[DomainSource]) -> Iterator[tuple[str, Domain]]:
    """Each with the name that a message should give it."""
    given = list(sources)
    named = find_domains(source for source in given if isinstance(source, str))
    yield from ((str(path), load_domain(path)) for path in named)
    yield from (("the dict", load_domain(source)) for source in given if not isinstance(source, str))


def load_domain(source: DomainSource | Path) -> Domain:
    if isinstance(source, dict):
        # The path only says that what it extends is found from the current folder.
        path, own, name, called = Path("the dict"), dict(source), "domain", "The domain"
    else:
        path, *others = [source] if isinstance(source, Path) else find_domains([source])
        if others:
            raise UsageError(f"{source} holds {len(others) + 1} domains. Name one of them.")
        own, name, called = _read(path, inherited=False), path.stem, str(path)
    content = read_extended(path, lambda one: own if one is path else _read(one, inherited=True), _locate, merged)
    return parse_domain({"name": name, **content}, called)


def _read(path: Path, inherited: bool) -> dict[str, Any]:
    content = read_yaml(path, scalars_as_text=True)
    if "domains" in content:
        raise UsageError(f"{path} is a run file, not a domain file. Give it first, with no --domain before it.")
    if content.get("tools"):
        content["tools"] = read_as_json(path)["tools"]
    return {key: value for key, value in content.items() if not (inherited and key in _NOT_INHERITED)}


def fetched_input(domains: Iterable[Domain]) -> list[str]:
    """What to read when no input is given."""
    corpora = dict.fromkeys(domain.corpus for domain in domains)
    if None in corpora:
        raise UsageError("No input is given. Add --input, with a corpus file, a folder, a glob or s3://…")
    return [fetched(corpus) for corpus in corpora if corpus]


def _locate(source: str, folder: Path) -> Path:
    if is_yaml(source):
        return folder / Path(source).expanduser()
    if source not in _shipped():
        if (folder / f"{source}.yaml").is_file():
            raise UsageError(f"There is no built-in domain {source!r}. For your own, write {source}.yaml.")
        raise UsageError(
            f"There is no domain {source!r}. {nearest(source, built_in_domains())} "
            "For a domain of your own, give the path of its .yaml file."
        )
    return _shipped()[source]


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("configs/domains").glob("*.yaml"))}


def is_yaml(source: str) -> bool:
    return source.lower().endswith((".yaml", ".yml"))
