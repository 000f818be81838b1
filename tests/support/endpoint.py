"""A simulated OpenAI endpoint on loopback, over real HTTP. It keeps its own count of what it serves.

Every attribute may be changed while it runs.
"""

import asyncio
import json
import math
import random
import re
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

import msgspec
import uvloop
from aiohttp import web

from tests.support.limits import Bucket
from tests.support.rides import Ride
from toqb_ray.checks.judge.ruling import CLOSING, REPLY_FORM

FAULTS = ["500", "502", "503", "reset", "cut-off JSON", "error in a 200"]


def error(status, message="", headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def message(text, tools):
    """A text that is a JSON list gives the calls by name. One that is an object is the first tool's arguments."""
    if not tools or (text or "")[:1] not in ("{", "["):
        return {"role": "assistant", "content": text}
    if text.startswith("["):
        functions = [call | {"arguments": json.dumps(call["arguments"])} for call in json.loads(text)]
        calls = [{"id": f"call{at}", "type": "function", "function": one} for at, one in enumerate(functions)]
        return {"role": "assistant", "content": None, "tool_calls": calls or None}
    call = {"id": "call", "type": "function", "function": {"name": tools[0]["function"]["name"], "arguments": text}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def is_ruling(body):
    return body["messages"][0]["content"].startswith("You judge")


def cases_in(body):
    """A request to the judge as one for each of its cases, worded as if each had come alone."""
    system, user, *_ = body["messages"]
    if not user["content"].startswith("# Case 1\n"):
        return [body]
    system = system | {"content": system["content"].partition("You get several")[0] + REPLY_FORM}
    cases = re.split(r"^# Case \d+\n", user["content"].rpartition("The cases end")[0], flags=re.MULTILINE)[1:]
    return [body | {"messages": [system, user | {"content": case + CLOSING}]} for case in cases]


def with_system_role(body):
    """For a model that has none, the judge's instruction opens the user's message."""
    first, *rest = body["messages"]
    if first["role"] == "system" or not is_ruling(body):
        return body
    system, user = re.split(r"(?<=null})\n\n|(?<=null}]})\n\n", first["content"], maxsplit=1)
    return body | {"messages": [{"role": "system", "content": system}, first | {"content": user}, *rest]}


def query_in(body):
    """The one that a judge is asked about."""
    return json.loads(re.search(r"^Query: (.*)$", body["messages"][1]["content"], re.MULTILINE)[1])


def ruling(fault="none", calls=None):
    return json.dumps({"reason": "It is so.", "fault": fault, "calls": calls})


def judge_rides(body):
    ride = Ride.in_prompt(body["messages"][1]["content"])
    return ruling("none" if ride and query_in(body) in ride.right_queries() else "wrong_value")


def tokens(text):
    return math.ceil(len(text) / 4)


@dataclass
class Call:
    """A request that was served."""

    at: float
    body: dict
    ride: Ride | None
    charged: int
    prompt_tokens: int
    completion_tokens: int
    candidates: int
    latency: float
    is_ruling: bool

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Endpoint:
    rpm: float | None = None
    tpm: float | None = None
    states_limits: bool = True
    retry_after: bool = True
    latency: float = 0.0
    """The median. It is log-normal, with `spread` as its sigma."""
    spread: float = 0.4
    slots: int | None = None
    """Requests worked on at once. The rest queue, as on a self-hosted server."""
    n: str | int = "honours"
    """Or "ignores", "rejects", or the most that it takes."""
    refuses: tuple = ()
    reasoning_tokens: int = 0
    wrong: float = 0.0
    faulty: float = 0.0
    key: str | None = None
    model: str | None = None
    write: Callable | None = None
    """From a request's body to one candidate's text, in place of the rides' own."""
    judge: Callable = judge_rides
    """The same, for a ruling."""
    rules_on_groups: bool = True
    """If so, `judge` gets each case of a request by itself."""
    batches: object = None
    intercept: Callable | None = None
    """From a request and its body to a response, "hang", or None to serve it."""
    keeps_bodies: bool = True
    bucket: type = Bucket
    port: int = 0
    calls: list = field(default_factory=list)
    statuses: Counter = field(default_factory=Counter)
    headers: list = field(default_factory=list)
    in_flight: int = 0
    most_in_flight: int = 0

    def __enter__(self):
        self._rng = random.Random(7)
        self._requests, self._tokens = self.bucket(self.rpm), self.bucket(self.tpm)
        self._socket = socket.create_server(("127.0.0.1", self.port), backlog=4096)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: uvloop.run(self._serve(ready)), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()

    @property
    def generations(self):
        """The calls about an item, which leaves out a run's greeting and the rulings."""
        return [call for call in self.calls if call.prompt_tokens > 16 and not call.is_ruling]

    @property
    def rulings(self):
        """A call for each case."""
        cases = ((call, case) for call in self.calls if call.is_ruling for case in cases_in(call.body))
        return [replace(call, body=case, ride=Ride.in_prompt(case["messages"][1]["content"])) for call, case in cases]

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        self._slots = asyncio.Semaphore(self.slots) if self.slots else nullcontext()
        runner = web.ServerRunner(
            web.Server(self._handle, request_factory=self._request, access_log=None, handler_cancellation=True),
            shutdown_timeout=0.01,
        )
        await runner.setup()
        await web.SockSite(runner, self._socket, backlog=4096).start()
        ready.set()
        await self._stop.wait()
        await runner.cleanup()

    def _request(self, *parts):
        return web.BaseRequest(*parts, self._loop, client_max_size=2**28)

    async def _handle(self, request):
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            response = await self._respond(request)
        finally:
            self.in_flight -= 1
        self.statuses[response.status] += 1
        return response

    async def _respond(self, request):
        if self.keeps_bodies:
            self.headers.append(dict(request.headers))
        if self.key and (given := request.headers.get("Authorization", "")) != f"Bearer {self.key}":
            return error(401, f"Incorrect API key provided: {given}", code="invalid_api_key")
        if request.path == "/v1/models":
            return web.json_response({"data": [{"id": self.model or "sim"}]})
        if self.batches and request.path.startswith(("/v1/files", "/v1/batches")):
            return await self.batches.respond(request, self)
        if request.path != "/v1/chat/completions":
            return web.Response(status=404, text="Not Found")
        return await self.answer(request, msgspec.json.decode(await request.read()))

    async def answer(self, request, body):
        """A line of a batch has no request."""
        response = self.intercept and self.intercept(request, body)
        if response == "hang":
            await self._stop.wait()
            return error(500)
        for attempt in (lambda: response, lambda: self._refusal(body), lambda: self._fault(request)):
            if (response := attempt()) is not None:
                return response
        return await self._complete(body)

    def _refusal(self, body):
        if not body["messages"]:  # some clients read the limits from this
            return error(400, "'messages' is empty", self._limit_headers(), param="messages")
        if self.model and body["model"] != self.model:
            return error(404, f"The model `{body['model']}` does not exist", code="model_not_found")
        for name in (*self.refuses, *["n"] * (self.n == "rejects")):
            if name in body:
                return error(400, f"Unsupported parameter: '{name}' is not supported with this model.", param=name)
        if isinstance(self.n, int) and body.get("n", 1) > self.n:
            return error(400, f"Field 'n': Value must be between 1 <= value <= {self.n}")
        return None

    def _limit_headers(self):
        return self._requests.headers("requests") | self._tokens.headers("tokens") if self.states_limits else {}

    def _fault(self, request):
        if not self.faulty or self._rng.random() >= self.faulty:
            return None
        match self._rng.choice(FAULTS):
            case "reset":
                request.transport.abort()
                return web.Response(status=499)
            case "cut-off JSON":
                return web.Response(body=b'{"choices": [{"message": {"content": "I ne', content_type="application/json")
            case "error in a 200":
                return error(200, "The upstream provider failed", code=502)
            case status:
                return error(int(status), "Something went wrong")

    async def _complete(self, body):
        now = time.monotonic()
        n = 1 if self.n == "ignores" else body.get("n", 1)
        cap = body.get("max_tokens") or body.get("max_completion_tokens") or 4096
        prompt_tokens = sum(tokens(one["content"]) + 4 for one in body["messages"]) + 3
        charged = prompt_tokens + n * cap
        self._requests.a_minute, self._tokens.a_minute = self.rpm, self.tpm
        wait = max(self._requests.wait_for(1, now), self._tokens.wait_for(charged, now))
        headers = self._limit_headers()
        if wait:
            after = {"retry-after-ms": str(math.ceil(wait * 1000))} if self.retry_after else {}
            return error(429, "Rate limit reached", headers | after, code="rate_limit_exceeded")
        self._requests.take(1)
        self._tokens.take(charged)

        ride = Ride.in_prompt(body["messages"][-1]["content"])
        room = max(0, cap - self.reasoning_tokens) * 4
        texts = [self._text(body, ride) for _ in range(n)]
        used = sum(min(cap, self.reasoning_tokens + tokens(text)) for text in texts)
        latency = self.latency and self.latency * self._rng.lognormvariate(0, self.spread)
        self.calls.append(
            Call(
                now, body if self.keeps_bodies else {}, ride, charged, prompt_tokens, used, n, latency, is_ruling(body)
            )
        )
        if latency:
            async with self._slots:
                await asyncio.sleep(latency)
        choices = [
            {
                "index": index,
                "message": message(text[:room] or None, body.get("tools")),
                "finish_reason": "length" if len(text) > room else "stop",
            }
            for index, text in enumerate(texts)
        ]
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": used, "total_tokens": prompt_tokens + used}
        reply = {"id": "sim", "object": "chat.completion", "created": 0, "model": body["model"]}
        content = msgspec.json.encode(reply | {"choices": choices, "usage": usage})
        return web.Response(body=content, content_type="application/json", headers=headers)

    def _rule(self, body):
        if len(cases := cases_in(body)) == 1 or not self.rules_on_groups:
            return self.judge(body)
        texts = (self.judge(case) for case in cases)
        numbered = (re.sub(r"^\s*{", f'{{"case": {at}, ', text) for at, text in enumerate(texts, 1))
        return f'{{"rulings": [{", ".join(numbered)}]}}'

    def _text(self, body, ride):
        if is_ruling(body):
            return self._rule(with_system_role(body))
        if self.write and (text := self.write(body)) is not None:
            return text
        if ride is None:
            return "OK"
        return ride.wrong_query(self._rng) if self._rng.random() < self.wrong else ride.right_query(self._rng)
