"""A user's own assistant, a function or a URL, which the engine asks as it would a model."""

import asyncio
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

import msgspec

from toqb_ray.errors import UsageError, nearest
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure, classify
from toqb_ray.llm.http.replies import calls_text
from toqb_ray.llm.models import Assistant
from toqb_ray.llm.request import Choice, Message, Reply, Request

ReadCalls = Callable[[Any], Sequence[object]]
"""The calls in what an assistant gave. Raises ValueError."""

USUAL_REQUEST = {"query": "{{query}}", "today": "{{today}}"}
_INPUTS = ("query", "today", "tools")
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_PASSING = ("throttled", "overloaded", "transient")


def messages_for(query: str, today: str | None) -> tuple[Message, ...]:
    return Message("system", today or ""), Message("user", query)


def function_assistant(given: str | Callable[..., Any], read: ReadCalls, limits: Endpoint) -> Assistant:
    function = _imported(given) if isinstance(given, str) else given
    named = function if hasattr(function, "__qualname__") else type(function)
    shown = given if isinstance(given, str) else f"{named.__module__}:{named.__qualname__}"
    keywords = _keywords_of(function, shown)
    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    return Assistant(
        model=shown,
        rpm=limits.rpm,
        concurrency=limits.concurrency or (None if is_async else 1),  # it may not be safe in several threads
        identity=shown,
        takes_tools="tools" in keywords,
        carrier=lambda _, timeout: _Function(function, keywords, is_async, read, timeout),
    )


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
    if unknown := sorted(used.difference(_INPUTS)):
        raise UsageError(f"--assistant-request: there is no {{{{{unknown[0]}}}}}. {nearest(unknown[0], _INPUTS)}")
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
        carrier=lambda own, timeout: _Url(own, url, template, steps, read, timeout),
    )
    assistant.key()
    return assistant


class _Function:
    def __init__(
        self, function: Callable[..., Any], keywords: Sequence[str], is_async: bool, read: ReadCalls, timeout: float
    ) -> None:
        self._function, self._keywords, self._is_async = function, keywords, is_async
        self._read, self._timeout = read, timeout

    async def complete(self, request: Request, dialect: Dialect) -> Reply:
        try:
            async with asyncio.timeout(self._timeout):
                answer = await self._answer(_inputs(request))
        except TimeoutError:
            raise Failure("failed", f"no answer within {self._timeout:g} s") from None
        return _reply(answer, self._read)

    async def close(self) -> None:
        pass

    async def _answer(self, inputs: dict[str, Any]) -> Any:
        def call() -> Any:
            try:
                return self._function(inputs["query"], **{name: inputs[name] for name in self._keywords})
            except BaseException as error:  # its thread must hand back something, even after sys.exit
                raise _failure_of(error) from None

        answer = call() if self._is_async else await _in_a_thread(call)
        try:
            return await answer if inspect.isawaitable(answer) else answer
        except (Exception, SystemExit) as error:
            raise _failure_of(error) from None


class _Url:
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
                msgspec.json.encode(_filled(self._template, _inputs(request)))
            )
        except Failure as failure:
            was_sent, failure.maybe_billed = failure.maybe_billed, False
            raise failure if was_sent or self._has_replied else Failure("denied", str(failure)) from None
        had_replied, self._has_replied = self._has_replied, True
        if not 200 <= status < 300:
            refusal = classify(status, headers, body.decode(errors="replace"))
            # A service that is there may well answer one query with 404, for an order that it does not have.
            is_closed = refusal.kind == "exhausted" or (refusal.kind == "denied" and (status == 401 or not had_replied))
            raise refusal if is_closed or refusal.kind in _PASSING else Failure("failed", str(refusal))
        try:
            content = msgspec.json.decode(body)
        except (ValueError, RecursionError):
            raise Failure("failed", f"the reply is not JSON: {body[:80].decode(errors='replace')!r}") from None
        return _reply(self._at_path(content), self._read, "" if self._steps else " See --assistant-calls.")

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


def _inputs(request: Request) -> dict[str, Any]:
    today, query = (message.content for message in request.messages)
    tools = msgspec.json.decode(msgspec.json.encode(request.sampling.get("tools", [])))  # a copy, which it may change
    return {"query": query, "today": today or None, "tools": tools}


def _reply(answer: Any, read: ReadCalls, remedy: str = "") -> Reply:
    try:
        return Reply((Choice(calls_text(read(answer))),), 0, 0)
    except ValueError as error:
        raise Failure("failed", f"its answer cannot be read: {error}.{remedy}") from None


def _failure_of(error: BaseException) -> Failure:
    """An SDK's error for a rate limit or an overload is tried again, as a model's would be."""
    said = " ".join(f"{type(error).__name__}: {error}".split())[:300].encode(errors="replace").decode()
    if (status := getattr(error, "status_code", None)) in (429, 502, 503, 504, 529):
        failure = classify(status, getattr(getattr(error, "response", None), "headers", {}), said)
        if failure.kind in _PASSING:
            return failure
    last = traceback.extract_tb(error.__traceback__)[-1]
    return Failure("failed", f"{said} ({Path(last.filename).name}, line {last.lineno})")


def _in_a_thread(call: Callable[[], Any]) -> asyncio.Future[Any]:
    """A daemon, unlike a pool's: a call that hangs must not keep the command from ending."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Failure as failure:
            outcome.set_exception(failure)

    Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)


def _imported(name: str) -> Any:
    source, _, attribute = name.rpartition(":")
    if not (source and attribute):
        raise UsageError(f"--assistant: give MODULE:FUNCTION, such as bot:respond, or a URL. {name!r} is neither.")
    folders = [Path.cwd(), *[Path(source).absolute().parent] * source.endswith(".py")]
    sys.path[:0] = [str(folder) for folder in folders if str(folder) not in sys.path]
    try:
        if spec := source.endswith(".py") and spec_from_file_location(f"assistant_{Path(source).stem}", source):
            sys.modules[spec.name] = module = module_from_spec(spec)
            assert spec.loader
            spec.loader.exec_module(module)
        else:
            module = import_module(source)
    except (Exception, SystemExit) as error:
        raise UsageError(f"--assistant: {source} cannot be imported. {type(error).__name__}: {error}") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        own = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise UsageError(f"--assistant: {source} has no {attribute}. {nearest(attribute, own)}") from None


def _keywords_of(function: Callable[..., Any], shown: str) -> list[str]:
    try:
        signature = inspect.signature(function)
        after_query = list(signature.parameters.values())[1:]
        takes_any = any(one.kind is one.VAR_KEYWORD for one in after_query)
        keywords = [name for name in _INPUTS[1:] if takes_any or name in (one.name for one in after_query)]
        signature.bind("", **dict.fromkeys(keywords))
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"--assistant: {shown} must be a function of the query, which may also take `today` and `tools` ({error})."
        ) from None
    return keywords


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
