"""An assistant that is a Python function."""

import asyncio
import inspect
import sys
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import Thread
from typing import Any

from toqb_ray.errors import UsageError, nearest
from toqb_ray.llm.assistants.messages import INPUTS, ReadCalls, inputs_of, reply_of
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure, classify
from toqb_ray.llm.models import Assistant
from toqb_ray.llm.request import Reply, Request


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
        connect=lambda _, timeout: _FunctionModel(function, keywords, is_async, read, timeout),
    )


class _FunctionModel:
    def __init__(
        self, function: Callable[..., Any], keywords: Sequence[str], is_async: bool, read: ReadCalls, timeout: float
    ) -> None:
        self._function, self._keywords, self._is_async = function, keywords, is_async
        self._read, self._timeout = read, timeout

    async def complete(self, request: Request, dialect: Dialect) -> Reply:
        try:
            async with asyncio.timeout(self._timeout):
                answer = await self._answer(inputs_of(request))
        except TimeoutError:
            raise Failure("failed", f"no answer within {self._timeout:g} s") from None
        return reply_of(answer, self._read)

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


def _failure_of(error: BaseException) -> Failure:
    """An SDK's error for a rate limit or an overload is tried again, as a model's would be."""
    said = " ".join(f"{type(error).__name__}: {error}".split())[:300].encode(errors="replace").decode()
    if (status := getattr(error, "status_code", None)) in (429, 502, 503, 504, 529):
        failure = classify(status, getattr(getattr(error, "response", None), "headers", {}), said)
        if failure.is_temporary:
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
        keywords = [name for name in INPUTS[1:] if takes_any or name in (one.name for one in after_query)]
        signature.bind("", **dict.fromkeys(keywords))
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"--assistant: {shown} must be a function of the query, which may also take `today` and `tools` ({error})."
        ) from None
    return keywords
