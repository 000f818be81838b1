"""A run's settings: a run file, with flags on top."""

from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Tag,
    WrapValidator,
    field_validator,
    model_validator,
)

from toqb_ray.config import merged, read_extended, read_yaml, validate
from toqb_ray.corpora.io.memory import InMemory
from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import EMBEDDED_MODEL, Endpoint
from toqb_ray.llm.http.dialect import MOST_CANDIDATES
from toqb_ray.llm.parameters import checked, for_reading, of_delivery
from toqb_ray.llm.spend import UNLIMITED, Amount
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.tasks.domain_files import DomainSource, is_path
from toqb_ray.tasks.personal_data import PersonalDataMode
from toqb_ray.tasks.rounds.policy import RoundPolicy
from toqb_ray.tasks.task import Task

_DOMAIN_KEYS = {"task", "select", "slots", "prompt", "vocabulary", "description"}
_FLEX_TIMEOUT = 900


def _plain(value: Any) -> Any:
    return fspath(value) if isinstance(value, PathLike) else value


def _listed(value: Any) -> list[Any]:
    values = value if isinstance(value, list | tuple) else [value]
    return [_plain(one) for one in values]


def _as_endpoint(judge: Any) -> Any:
    return {"model": judge} if isinstance(judge, str) and judge != "none" else judge


def _form_of(judge: Any) -> str:
    return "none" if judge == "none" else "endpoint"


Parameters = Annotated[dict[str, JsonValue], AfterValidator(checked)]


class Judge(Endpoint):
    parameters: Parameters = {}
    """Sent with every ruling, over those of the run's that suit it."""


_Judge = Annotated[Annotated[Judge, Tag("endpoint")] | Annotated[Literal["none"], Tag("none")], Discriminator(_form_of)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
_Input = Annotated[str, WrapValidator(lambda path, check: path if isinstance(path, InMemory) else check(path))]
Inputs = Annotated[tuple[_Input, ...], BeforeValidator(_listed)]


class Settings(Endpoint):
    domains: Annotated[tuple[DomainSource, ...], BeforeValidator(_listed, json_schema_input_type=tuple[str, ...])] = ()
    input: Inputs = ()
    output: str | None = None
    examples: Names = ()
    """The pool that each item's examples are picked from: files, corpora with references, or earlier outputs."""
    retrieval: Retrieval | None = None
    """How they are picked. With no pool, it picks among the domain's own."""
    endpoints: tuple[Endpoint, ...] = ()
    """Several that serve the same model, in place of the one that `base_url` gives."""
    judge: Annotated[_Judge | None, BeforeValidator(_as_endpoint, json_schema_input_type=Judge | str | None)] = None
    """A model's name, an endpoint, or `none`. It is the run's own model unless told, and the embedded one has none."""
    candidates: int | Literal["auto"] = "auto"
    retries: int = Field(10, ge=0, le=10)
    temperature: NonNegativeFloat | None = None
    max_output_tokens: PositiveInt | None = None
    parameters: Parameters = {}
    """Sent with every request for a query, such as `reasoning_effort` or `logprobs`."""
    cases_a_ruling: int = Field(5, ge=1, le=20)
    """How many items' queries the judge gets in one request."""
    batch: bool = False
    """Through the provider's Batch API."""
    batch_files: str | None = None
    """A folder for files of requests and their results, in place of an endpoint."""
    live_remainder: NonNegativeInt = 0
    """With `batch`, once this few requests are left they are sent live, at the full price."""
    limit: PositiveInt | None = None
    sample: PositiveInt | None = None
    """This many items of each domain are drawn from the whole input, evenly over intents where those are known."""
    seed: int | None = None
    """The seed of the sample. With a `target`, giving one makes the items a random draw."""
    target: PositiveInt | None = None
    """Items are taken until each domain has exactly this many queries."""
    variants: Names = ()
    """More wordings of each query: `terse`, `spoken`, `verbose`, a language's code, or a style of the domain's."""
    budget_usd: PositiveFloat | None = None
    budget_tokens: PositiveInt | None = None
    workers: PositiveInt | None = None
    address: str | None = None
    timeout: PositiveFloat = Field(
        default_factory=lambda given: (
            _FLEX_TIMEOUT if given.get("parameters", {}).get("service_tier") == "flex" else 120
        )
    )
    patience: PositiveFloat = Field(default_factory=lambda given: max(180, given.get("timeout", 0) + 60))
    """Seconds with no answer after which the run stops."""
    retry_failed: bool = False
    same_id: Literal["replace", "add"] | None = None
    """For a known id of a file that now has other text. Unless told, it replaces the row, if few of the file's do."""
    personal_data: PersonalDataMode | None = None
    """The default is `replace`. An output that has kept personal data needs the choice to be given."""
    _judge_is_given: bool = False

    @field_validator("candidates", mode="before")
    @classmethod
    def _few_or_auto(cls, value: Any) -> int | str:
        if str(value) not in ["auto", *map(str, range(1, MOST_CANDIDATES + 1))]:
            raise ValueError(f"give auto or a number from 1 to {MOST_CANDIDATES}, not {value!r}.")
        return "auto" if value == "auto" else int(value)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.model is None and (self.base_url or self.endpoints or self.api_key_env):
            raise ValueError("model: an endpoint needs the name of a model. Give --model.")
        if self.endpoints and (self.base_url or self.api_key_env or self.rpm or self.tpm or self.concurrency):
            raise ValueError("endpoints: give base_url, api_key_env and limits in each entry, not beside the list.")
        if isinstance(self.judge, Endpoint) and not (self.judge.model or self.model):
            raise ValueError("judge: the embedded model is too small to judge. Give the judge a model.")
        if self.in_batches and (self.model is None or len(self.endpoints) > 1 or (self.batch and self.batch_files)):
            raise ValueError("batch: give --batch or --batch-files, with one --model at one endpoint.")
        if self.limit and (self.sample or self.seed is not None):
            raise ValueError("limit: it takes the first items, and a sample draws them. Give one or the other.")
        if self.seed is not None and not (self.sample or self.target):
            raise ValueError("seed: it is for --sample or --target.")
        if self.target and self.target > (most := self.limit or self.sample or self.target):
            raise ValueError(
                f"target: {most:,} items cannot give {self.target:,} queries. Raise the limit or the sample."
            )
        if self.live_remainder and not self.batch:
            raise ValueError("live_remainder: it is for --batch.")
        if self.budget_usd and not all(one.price for one in [*self.generators(), self.own_judge()] if one):
            raise ValueError(
                "budget_usd: no price is listed for a model at that endpoint, and a run file's price is for its own "
                "model alone. Give --price 0.15 0.60 (dollars a million tokens in and out), or "
                "`price: {input: 0.15, output: 0.60}` in the run file, where another judge needs its own, under "
                "`judge`. Or use --budget-tokens."
            )
        return self

    @property
    def model_name(self) -> str:
        return self.model or EMBEDDED_MODEL

    @property
    def judge_model(self) -> str | None:
        if self.judge == "none":
            return None
        return (self.judge and self.judge.model) or self.model

    @property
    def judge_is_given(self) -> bool:
        """Whether a flag or an argument named the judge, and not a run file, which may be older."""
        return self._judge_is_given

    @property
    def draws(self) -> bool:
        return self.sample is not None or self.seed is not None

    @property
    def in_batches(self) -> bool:
        return self.batch or self.batch_files is not None

    @property
    def tier(self) -> str:
        return str(self.parameters.get("service_tier") or "")

    @property
    def budget(self) -> Amount:
        return Amount(self.budget_tokens or UNLIMITED.tokens, self.budget_usd or UNLIMITED.usd)

    def generators(self) -> list[Endpoint]:
        own = Endpoint(**{name: getattr(self, name) for name in Endpoint.model_fields})
        return [
            one.model_copy(update={"model": one.model or self.model, "price": one.price or self.price}).resolved(
                self.tier
            )
            for one in self.endpoints or [own]
        ]

    def own_judge(self) -> Endpoint | None:
        """The judge's endpoint, unless it is the run's model and so shares that model's quota."""
        judge = self.judge
        if not isinstance(judge, Endpoint) or (
            judge.base_url in (None, self.base_url) and judge.model in (None, self.model)
        ):
            return None
        if judge.base_url is None:
            first = self.generators()[0]
            judge = judge.model_copy(
                update={"base_url": first.base_url, "api_key_env": judge.api_key_env or first.api_key_env}
            )
        tier = str(self.judge_parameters().get("service_tier") or "")
        return judge.model_copy(update={"model": judge.model or self.model}).resolved(tier)

    def judge_parameters(self) -> dict[str, Any]:
        """Another model may not take the run's, and another provider not even its tier."""
        judge = self.judge if isinstance(self.judge, Judge) else Judge(model=None)
        if judge.base_url not in (None, self.base_url):
            return judge.parameters
        return (for_reading if judge.model in (None, self.model) else of_delivery)(self.parameters) | judge.parameters

    def policy(self, task: Task) -> RoundPolicy:
        chosen = {} if self.temperature is None else {"temperature": self.temperature}
        sampling = task.sampling | self.parameters | chosen
        judge = self.judge_model, self.judge_parameters()
        return RoundPolicy(self.model_name, sampling, self.candidates, self.retries, self.max_output_tokens, *judge)


def load_settings(run_file: str | Path | None, overrides: Mapping[str, Any]) -> Settings:
    given = {name: _plain(value) for name, value in overrides.items() if value is not None}
    content = {} if run_file is None else read_extended(Path(run_file).expanduser(), _read, _beside, _overlay)
    source = "The settings" if run_file is None else f"The settings in {run_file}"
    settings = validate(Settings, _overlay(content, given) if content else given, source)
    settings._judge_is_given = "judge" in given
    return settings


def with_overrides(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    return validate(Settings, _overlay(settings.model_dump(exclude_defaults=True), overrides), "The settings")


def _read(path: Path) -> dict[str, Any]:
    """Paths are relative to the file that gives them."""

    def placed(name: Any, may_be_built_in: bool = False) -> Any:
        if not isinstance(name, str) or "://" in name or (may_be_built_in and not is_path(name, path.parent)):
            return name
        return str(_beside(name, path.parent))

    if path.suffix.lower() in (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"):
        raise UsageError(f"{path} is not a run file. If it holds dialogues, give it to --input.")
    own = read_yaml(path)
    if own.keys() & _DOMAIN_KEYS and "domains" not in own:
        raise UsageError(f"{path} is a domain file, not a run file. Give it to --domain.")
    for key in filter(own.get, ("output", "batch_files")):
        own[key] = placed(own[key])
    for key in filter(own.get, ("input", "examples", "domains")):
        own[key] = [placed(name, may_be_built_in=key != "input") for name in _listed(own[key])]
    return own


def _beside(name: str, folder: Path) -> Path:
    return folder / Path(name).expanduser()


def _without(content: Any, keys: list[str]) -> Any:
    return {key: value for key, value in content.items() if key not in keys} if isinstance(content, dict) else content


def _overlay(lower: dict[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """`upper` over `lower`. A new endpoint drops the old one's API key, and a new model its price and aliases."""

    def changes(key: str) -> bool:
        return upper.get(key) not in (None, lower.get(key))

    of_the_model = ["model", "price"] * (changes("model") and "model" in lower)
    kept = _without(lower, ["endpoints", "api_key_env"] * changes("base_url") + of_the_model)
    if kept.get("endpoints"):
        kept["endpoints"] = [_without(one, of_the_model) for one in _listed(kept["endpoints"])]
    if isinstance(judge := kept.get("judge"), dict):
        if changes("base_url") and not judge.get("base_url"):
            judge = kept["judge"] = _without(judge, ["api_key_env"])
        if (named := upper.get("judge")) and named != "none":
            return merged(kept, upper) | {
                "judge": _overlay(judge, named if isinstance(named, dict) else {"model": named})
            }
    return merged(kept, upper)
