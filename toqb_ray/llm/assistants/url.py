"""An assistant that answers at a URL, in JSON of its own design."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import msgspec

from toqb_ray.errors import UsageError, nearest
from toqb_ray.llm.assistants.messages import INPUTS, ReadCalls, inputs_of, reply_of
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure, classify
from toqb_ray.llm.models import Assistant
from toqb_ray.llm.request import Reply, Request

USUAL_REQUEST = {"query": "{{query}}", "today": "{{today}}"}
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def url_assistant(url: str, template: Any, path: str, read: ReadCalls, limits: Endpoint) -> Assistant:
    """`template` is the request's JSON, and `path` leads to the calls in the reply."""
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or parts.username or parts.password:
        raise UsageError("--assistant: give a URL such as http://localhost:8000/chat, and any key with --api-key-env.")
    used = set(_placeholders(template))
    if unknown := sorted(used.difference(INPUTS)):
        raise UsageError(f"--assistant-request: there is no {{{{{unknown[0]}}}}}. {nearest(unknown[0], INPUTS)}")
    if "query" not in used:
        raise UsageError('--assistant-request has no place for the query. Add one, as in {"text": "{{query}}"}.')
    steps = [step for step in re.split(r"[.\[\]]", path.removeprefix("$")) if step]
    assistant = Assistant(
        model=f"{parts.scheme}://{parts.netloc}{parts.path}",  # its query string may hold a secret
        rpm=limits.rpm,
        concurrency=limits.concurrency,
        api_key_env=limits.api_key_env,
        identity=msgspec.json.encode([url, template, steps]).decode(),
        takes_tools="tools" in used,
        connect=lambda own, timeout: _UrlModel(own, url, template, steps, read, timeout),
    )
    assistant.key()
    return assistant


class _UrlModel:
    def __init__(
        self, assistant: Assistant, url: str, template: Any, steps: Sequence[str], read: ReadCalls, timeout: float
    ) -> None:
        from toqb_ray.llm.http.client import Client  # aiohttp is slow to import

        self._client = Client(assistant, timeout, url)
        self._template, self._steps, self._read = template, steps, read
        self._has_replied = False

    async def complete(self, request: Request, dialect: Dialect) -> Reply:
        try:
            status, headers, body = await self._client.post(
                msgspec.json.encode(_filled(self._template, inputs_of(request)))
            )
        except Failure as failure:
            was_sent, failure.maybe_billed = failure.maybe_billed, False
            raise failure if was_sent or self._has_replied else Failure("denied", str(failure)) from None
        had_replied, self._has_replied = self._has_replied, True
        if not 200 <= status < 300:
            refusal = classify(status, headers, body.decode(errors="replace"))
            # A service that is there may well answer one query with 404, for an order that it does not have.
            is_closed = refusal.kind == "exhausted" or (refusal.kind == "denied" and (status == 401 or not had_replied))
            raise refusal if is_closed or refusal.is_temporary else Failure("failed", str(refusal))
        try:
            content = msgspec.json.decode(body)
        except (ValueError, RecursionError):
            raise Failure("failed", f"the reply is not JSON: {body[:80].decode(errors='replace')!r}") from None
        return reply_of(self._at_path(content), self._read, "" if self._steps else " See --assistant-calls.")

    async def close(self) -> None:
        await self._client.close()

    def _at_path(self, content: Any) -> Any:
        """A reply with no call may leave out the last key."""
        for number, step in enumerate(self._steps, 1):
            if (
                isinstance(content, list)
                and re.fullmatch("-?[0-9]+", step)
                and -len(content) <= int(step) < len(content)
            ):
                content = content[int(step)]
            elif isinstance(content, dict) and step in content:
                content = content[step]
            elif isinstance(content, dict) and number == len(self._steps) and not content.get("error"):
                return None
            else:
                raise Failure("failed", f"the reply has no {'.'.join(self._steps[:number])}: {content!s:.160}")
        return content


def _placeholders(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from _PLACEHOLDER.findall(template)
    for inner in template.values() if isinstance(template, dict) else template if isinstance(template, list) else ():
        yield from _placeholders(inner)


def _filled(template: Any, inputs: dict[str, Any]) -> Any:
    """The JSON is parsed first and each text is filled once, so nothing in a query can be more than text."""

    def as_text(found: re.Match[str]) -> str:
        value = inputs[found[1]]
        return msgspec.json.encode(value).decode() if isinstance(value, list) else value or ""

    if isinstance(template, dict):
        return {key: _filled(inner, inputs) for key, inner in template.items()}
    if isinstance(template, list):
        return [_filled(inner, inputs) for inner in template]
    if not isinstance(template, str):
        return template
    return inputs[whole[1]] if (whole := _PLACEHOLDER.fullmatch(template)) else _PLACEHOLDER.sub(as_text, template)
