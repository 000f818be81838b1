"""The user's own request parameters, by what they decide."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_OURS_TO_SEND = {"model", "messages", "n", "max_tokens", "max_completion_tokens", "stream"}
_OF_DELIVERY = re.compile(r"service_tier|prompt_cache_\w+|cache_(control|prompt)|user|safety_identifier|store|metadata")
_OF_WRITING = re.compile(
    r"temperature|(top|min)_[pk]|seed|stop|(top_)?logprobs|logit_bias|\w+_penalty|prediction"
    r"|response_format|\w*tool\w+|guided_\w+|structured_outputs|grammar|json_schema"
)
_SECRET_NAME = re.compile(r"key$|token$|authorization|secret|password|credential|connection.?string", re.IGNORECASE)
_NO_SECRET = re.compile(r"(cache|eos|bos|pad|stop).?(key|token)$", re.IGNORECASE)
_HOLDS_SECRETS = re.compile(r"headers$|^authentication$|^credentials$", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"Bearer\s|(sk-|gsk_|xai-|AIza|hf_)[\w-]{16}")


def checked(parameters: dict[str, Any]) -> dict[str, Any]:
    if taken := sorted(parameters.keys() & _OURS_TO_SEND):
        raise ValueError(f"toqb sets {', '.join(taken)} itself. See `candidates` and `max_output_tokens`.")
    if name := next(_secrets(parameters), None):
        raise ValueError(
            f"`{name}` may hold a secret, and parameters are saved with the output. They go in a request's body, "
            "never its headers. Name the variable that holds the key with `api_key_env`."
        )
    return parameters


def deciding(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that can change an answer's text, and so are part of its key."""
    return {name: value for name, value in parameters.items() if not _OF_DELIVERY.fullmatch(name)}


def of_delivery(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that cannot, such as a service tier or a cache hint."""
    return {name: value for name, value in parameters.items() if _OF_DELIVERY.fullmatch(name)}


def for_reading(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that also suit a ruling or an extraction by the same model."""
    return {name: value for name, value in parameters.items() if not _OF_WRITING.fullmatch(name)}


def _secrets(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, str):
        if _SECRET_VALUE.match(value) or (value and _SECRET_NAME.search(name) and not _NO_SECRET.search(name)):
            yield name
    elif value and _HOLDS_SECRETS.search(name):
        yield name
    elif isinstance(value, dict):
        yield from (found for key, inner in value.items() for found in _secrets(inner, key))
    elif isinstance(value, list):
        yield from (found for inner in value for found in _secrets(inner, name))
