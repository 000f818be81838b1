"""The options of `toqb eval`, apart from the settings of the run that gets its answers."""

from collections.abc import Callable
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, PositiveInt, field_validator, model_validator

from toqb_ray.config import Section
from toqb_ray.settings import Names

_Path = Annotated[str, BeforeValidator(lambda path: fspath(path) if isinstance(path, PathLike) else path)]


class EvalOptions(Section):
    predictions: Any = None
    """A file, or its rows."""
    assistant: Any = None
    """MODULE:FUNCTION, a URL or a callable."""
    assistant_request: dict[str, JsonValue] | _Path | None = None
    assistant_calls: str = ""
    system_prompt: _Path | None = None
    answer: Literal["json", "tool"] | None = None
    run_file: _Path | None = None
    dialogues: bool = False
    domains: Names = ()
    splits: Names = ()
    variants: Names = ()
    limit: PositiveInt | None = None
    name: str | None = Field(None, min_length=1, max_length=200)
    fail_under: float | None = None
    baseline: _Path | None = None
    significance: float | None = Field(None, gt=0, le=1)
    junit: _Path | None = None

    @field_validator("predictions")
    @classmethod
    def _is_a_file_or_rows(cls, given: Any) -> str | list[dict[str, Any]]:
        if isinstance(given, str | PathLike):
            return str(fspath(given))
        try:
            return given.to_dicts() if hasattr(given, "to_dicts") else list(map(dict, given))
        except (TypeError, ValueError):
            raise ValueError("give a file, or rows with `id` and `tool_calls`.") from None

    @field_validator("assistant")
    @classmethod
    def _can_be_asked(cls, given: Any) -> str | Callable[..., Any]:
        if isinstance(given, str) or callable(given):
            return given  # type: ignore[no-any-return]
        raise ValueError("give a function, MODULE:FUNCTION or a URL.")

    @field_validator("fail_under")
    @classmethod
    def _is_a_share(cls, share: float) -> float:
        if not 0 <= share <= 1:
            raise ValueError("give a share from 0 to 1, such as 0.9 for 90%.")
        return share

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        ways = {"--predictions": self.predictions, "--assistant": self.assistant, "--system-prompt": self.system_prompt}
        if len(given := [flag for flag, value in ways.items() if value is not None]) > 1:
            raise ValueError(f"{' and '.join(given)} are different ways to get answers. Give one.")
        if given and self.predictions is None and (self.dialogues or self.answer):
            raise ValueError(f"{given[0]} asks for each query's calls. Drop --dialogues and --answer.")
        if (self.assistant_request is not None or self.assistant_calls) and not self.is_url:
            raise ValueError("--assistant-request and --assistant-calls are for --assistant URL.")
        if self.significance and not self.baseline:
            raise ValueError("--significance is for --baseline.")
        return self

    @property
    def is_url(self) -> bool:
        return isinstance(self.assistant, str) and "://" in self.assistant
