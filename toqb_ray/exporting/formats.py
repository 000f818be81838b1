"""Each format: the rows that it takes, and the files that it makes of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec
import polars as pl

from toqb_ray.checks.rules import Rules
from toqb_ray.evaluation.cases import cases_of, tools_of
from toqb_ray.exporting import bfcl, tables
from toqb_ray.exporting.suite import CASES, DOMAINS, ExportedCase, ExportedDomain
from toqb_ray.store.dataset import Dataset

Rows = Mapping[str, pl.DataFrame]
"""By domain. No frame is empty."""

_HARNESSES = files("toqb_ray.exporting") / "harnesses"
_LM_EVAL_TASKS = "toqb_lm_eval.yaml"


class ExportedFile(NamedTuple):
    content: bytes
    queries: int = 0


@dataclass(frozen=True)
class TableFormat:
    """A file for each domain."""

    suffix: str
    encode: Callable[[pl.DataFrame, str, str], bytes]
    usage = ""

    def rows(self, dataset: Dataset, domain: str, queries: pl.DataFrame) -> pl.DataFrame:
        return queries

    def file_of(self, domain: str) -> str:
        return f"toqb_{domain}.{self.suffix}"

    def files(self, dataset: Dataset, rows: Rows) -> dict[str, ExportedFile]:
        labels = {domain: dataset.manifest.domains[domain].definition.get("label") or domain for domain in rows}
        return {
            self.file_of(domain): ExportedFile(self.encode(queries, domain, labels[domain]), queries.height)
            for domain, queries in rows.items()
        }

    def possible_files(self, domains: Iterable[str]) -> list[str]:
        return [self.file_of(domain) for domain in domains]


Cases = list[ExportedCase]
Domains = dict[str, ExportedDomain]


@dataclass(frozen=True)
class HarnessFormat:
    """Every domain's cases, with the code that runs them in another tool."""

    tool: str
    code: tuple[str, ...]
    """Files of `harnesses/`, which are copied as they are."""
    encode: Callable[[Cases, Domains], dict[str, ExportedFile]]
    data: tuple[str, ...]
    """All that `encode` may write. The first holds the queries."""

    @property
    def usage(self) -> str:
        return (_HARNESSES / f"{self.tool}.md").read_text("utf-8")

    def rows(self, dataset: Dataset, domain: str, queries: pl.DataFrame) -> pl.DataFrame:
        """The queries that have gold, each with its case as JSON."""
        cases = [
            (case["id"], msgspec.json.encode(case | {"domain": domain}))
            for case in (cases_of(dataset, domain) if queries.height else ())
        ]
        found = pl.DataFrame(cases, {"id": pl.String, "case": pl.Binary}, orient="row")
        return queries.select("id", "dialogue_id").join(found, "id", maintain_order="left")

    def file_of(self, domain: str) -> str:
        return self.data[0].split("/")[0]

    def files(self, dataset: Dataset, rows: Rows) -> dict[str, ExportedFile]:
        decode = msgspec.json.Decoder(ExportedCase).decode
        cases = [decode(case) for own in rows.values() for case in own["case"]]
        domains = {name: _exported(dataset, name) for name in rows}
        return self.encode(cases, domains) | {
            name: ExportedFile((_HARNESSES / name).read_bytes()) for name in self.code
        }

    def possible_files(self, domains: Iterable[str]) -> list[str]:
        return [*self.data, *self.code]


def scoring_rules(definition: Mapping[str, Any]) -> dict[str, Any]:
    """A domain's other keys hold dialogues, values from them, and names to be kept private."""
    wanted = {"name", "task", *Rules.model_fields} - {"corrections"}
    return {key: value for key, value in definition.items() if key in wanted}


def _exported(dataset: Dataset, domain: str) -> ExportedDomain:
    return ExportedDomain(tools_of(dataset, domain), scoring_rules(dataset.manifest.domains[domain].definition))


def _suite(cases: Cases, domains: Domains) -> dict[str, ExportedFile]:
    lines = msgspec.json.Encoder().encode_lines(cases)
    return {
        CASES: ExportedFile(lines, len(cases)),
        DOMAINS: ExportedFile(msgspec.json.format(msgspec.json.encode(domains)) + b"\n"),
    }


def _lm_eval(cases: Cases, domains: Domains) -> dict[str, ExportedFile]:
    group, _, task = (_HARNESSES / _LM_EVAL_TASKS).read_text("utf-8").partition("\ntask:\n")
    tasks = "".join(task.replace("DOMAIN", name) for name in domains)
    return _suite(cases, domains) | {_LM_EVAL_TASKS: ExportedFile(f"{group}\ntask:\n{tasks}".encode())}


def _bfcl(cases: Cases, domains: Domains) -> dict[str, ExportedFile]:
    encode = msgspec.json.Encoder().encode_lines
    return {
        name: ExportedFile(encode(lines), len(lines) if name in bfcl.QUESTIONS.values() else 0)
        for name, lines in bfcl.entries(cases, domains).items()
    }


_PROMPTFOO = ("toqb_promptfoo.yaml", "toqb_promptfoo.py", "toqb_promptfoo.cjs")

FORMATS: dict[str, TableFormat | HarnessFormat] = {
    "toqb-json": TableFormat("json", tables.toqb_json),
    "toqb-csv": TableFormat("csv", tables.toqb_csv),
    "jsonl": TableFormat("jsonl", tables.jsonl),
    "inspect": HarnessFormat("inspect", ("toqb_inspect.py",), _suite, (CASES, DOMAINS)),
    "promptfoo": HarnessFormat("promptfoo", _PROMPTFOO, _suite, (CASES, DOMAINS)),
    "lm-eval": HarnessFormat("lm-eval", ("toqb_lm_eval.py",), _lm_eval, (CASES, DOMAINS, _LM_EVAL_TASKS)),
    "bfcl": HarnessFormat("bfcl", ("toqb_bfcl.py",), _bfcl, (*bfcl.QUESTIONS.values(), *bfcl.ANSWERS.values())),
}
