"""OpenAI's files and batches for the simulated endpoint, and a stand-in for vLLM's `run-batch`."""

import json
import random
import time
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from tests.support.endpoint import error, tokens


def _result(line, status, body):
    return {
        "id": "line",
        "custom_id": line["custom_id"],
        "response": {"status_code": status, "body": body},
        "error": None,
    }


@dataclass
class BatchService:
    """A batch moves on by one status each time that it is asked about."""

    queue_limit: int | None = None
    fails_fast: bool = False
    """As Azure does, over that limit."""
    endings: list = field(default_factory=list)
    """For the first batches: a status, and the share of its lines that are done by then."""
    held: bool = False
    others: int = 0
    """Tokens that other people have in the queue."""
    loses_results: bool = False
    refuses_deletes: bool = False
    after_creating: object = None
    """Gives the response to a creation that has taken place, or None."""
    files: dict = field(default_factory=dict)
    batches: dict = field(default_factory=dict)
    most_queued: int = 0
    calls: list = field(default_factory=list)

    async def respond(self, request, endpoint):
        match request.method, request.path.split("/")[2:]:
            case "POST", ["files"]:
                form = await request.post()
                assert form["purpose"] == "batch"
                return web.json_response(self._file(form["file"].file.read(), form["file"].filename))
            case "GET", ["files"]:
                return self._page([one for one, _ in self.files.values()])
            case "GET", ["files", id] if id in self.files:
                return web.json_response(self.files[id][0])
            case "GET", ["files", id, "content"] if id in self.files:
                return web.Response(body=self.files[id][1])
            case "DELETE", _ if self.refuses_deletes:
                return error(403, "Not allowed")
            case "DELETE", ["files", id] if id in self.files:
                return web.json_response(self.files.pop(id)[0] | {"deleted": True})
            case "POST", ["batches"]:
                return self._create(await request.json())
            case "GET", ["batches"]:
                return self._page(list(self.batches.values())[::-1])
            case "GET", ["batches", id] if id in self.batches:
                return web.json_response(await self._advance(self.batches[id], endpoint))
        return error(404, "No such thing")

    def _page(self, data):
        return web.json_response({"object": "list", "data": data, "has_more": False})

    def _file(self, data, name="results.jsonl"):
        about = {"id": f"file-{random.getrandbits(48):x}", "object": "file", "filename": name, "bytes": len(data)}
        about |= {"purpose": "batch", "status": "processed", "created_at": int(time.time())}
        self.files[about["id"]] = about, data
        return about

    def _lines(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]][1].splitlines()]

    def _create(self, given):
        if given["input_file_id"] not in self.files:
            return error(400, "No such file")
        lines = self._lines(given)
        assert len({line["custom_id"] for line in lines}) == len(lines)
        assert len({line["body"]["model"] for line in lines}) == 1
        assert {line["url"] for line in lines} == {given["endpoint"]}
        size = sum(tokens(one["content"]) for line in lines for one in line["body"]["messages"])
        queued = (
            size + self.others + sum(one["size"] for one in self.batches.values() if one["status"] == "in_progress")
        )
        batch = given | {"id": f"batch_{len(self.batches)}", "object": "batch", "created_at": int(time.time())}
        batch |= {"status": "validating", "size": size}
        batch["request_counts"] = {"total": len(lines), "completed": 0, "failed": 0}
        if self.queue_limit and queued > self.queue_limit:
            message = f"Enqueued token limit reached for sim. Limit: {self.queue_limit:,} enqueued tokens."
            if self.fails_fast:
                return error(400, message, code="token_limit_exceeded")
            batch["errors"] = {"data": [{"code": "token_limit_exceeded", "message": message}]}
        else:
            self.most_queued = max(self.most_queued, queued)
        self.batches[batch["id"]] = batch
        response = self.after_creating and self.after_creating()
        return web.json_response(batch) if response is None else response

    async def _advance(self, batch, endpoint):
        if batch["status"] == "validating":
            batch["status"] = "failed" if "errors" in batch else "in_progress"
        elif batch["status"] == "in_progress" and not self.held:
            status, share = self.endings.pop(0) if self.endings else ("completed", 1)
            lines, results, before = self._lines(batch), {True: [], False: []}, len(endpoint.calls)
            for at, line in enumerate(lines):
                if at < share * len(lines):
                    response = await endpoint.answer(None, line["body"])
                    results[response.status == 200].append(_result(line, response.status, json.loads(response.body)))
                else:
                    why = {"code": f"batch_{status}", "message": "This request could not be executed in time."}
                    results[False].append({"custom_id": line["custom_id"], "response": None, "error": why})
            self.calls += endpoint.calls[before:]
            for name, some in (("output_file_id", results[True]), ("error_file_id", results[False])):
                data = "".join(json.dumps(one) + "\n" for one in reversed(some)).encode()
                batch[name] = self._file(data)["id"] if some and not self.loses_results else None
            counts = {"total": len(lines), "completed": len(results[True]), "failed": len(results[False])}
            batch |= {"status": status, f"{status}_at": int(time.time()), "request_counts": counts}
        return batch


def awaited(folder):
    files = sorted(Path(folder).glob("*.requests.jsonl"))
    return [file for file in files if not results_file(file).exists()]


def results_file(requests):
    return requests.with_name(requests.name.replace(".requests.", ".results."))


def results_for(endpoint, requests):
    lines = []
    for line in map(json.loads, requests.read_bytes().splitlines()):
        request = urllib.request.Request(f"{endpoint.url}/chat/completions", json.dumps(line["body"]).encode())
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                lines.append(_result(line, 200, json.load(response)))
        except urllib.error.HTTPError as refusal:
            lines.append(_result(line, refusal.code, None) | {"error": json.load(refusal)})
    return [json.dumps(line) + "\n" for line in lines]


def run_batch(endpoint, folder):
    """Returns how many files it answered."""
    for file in (files := awaited(folder)):
        results_file(file).write_text("".join(results_for(endpoint, file)))
    return len(files)
