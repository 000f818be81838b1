"""Sending a run to a cluster through the Ray Jobs API.

Every client of that API can read a job's entrypoint, environment and files. So they hold settings and code, and
only the names of secrets.
"""

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from toqb_ray.corpora.files import find_files
from toqb_ray.engine.cluster.environment import environment
from toqb_ray.engine.preflight import load_domains, need_input, need_output
from toqb_ray.errors import UsageError
from toqb_ray.ids import new_id
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.paths import PACKAGE, shipped
from toqb_ray.privacy.key import KEY_VARIABLE, fingerprint, given_key, key_for
from toqb_ray.settings import Judge, Settings
from toqb_ray.store.objects.locations import absolute, open_store
from toqb_ray.tasks.domain_files import built_in_domains

SUBMITTED = "TOQB_SUBMITTED"
"""Set in a submitted job. For an output folder, it names a file that the submitter has left there."""

_KEY_MARK = "TOQB_SUBMITTED_KEY_MARK"
_DEFAULT_ADDRESS = "http://127.0.0.1:8265"
_API_ADDRESS = "RAY_API_SERVER_ADDRESS"
_POLL_SECONDS = 1.0
_OUTAGE_SECONDS = 120


class JobsClient:
    def __init__(self, address: str | None) -> None:
        given = {"--address": address} | {name: os.environ.get(name) for name in (_API_ADDRESS, "RAY_ADDRESS")}
        source, self.address = next(((name, value) for name, value in given.items() if value), ("", _DEFAULT_ADDRESS))
        if not self.address.startswith(("http://", "https://")):
            raise UsageError(
                f"--address takes the cluster's dashboard, such as {_DEFAULT_ADDRESS}, not {self.address}."
                if address
                else f"{source} is {self.address}. Give the cluster's dashboard, such as --address {_DEFAULT_ADDRESS}."
            )

    def submit(self, settings: Settings, install: bool) -> str:
        name = f"toqb-{new_id()}"
        with tempfile.TemporaryDirectory() as folder:
            output = pack(settings, Path(folder))
            runtime_env: dict[str, Any] = {"working_dir": folder, "env_vars": {SUBMITTED: f".{name}"}}
            if given_key() and settings.personal_data != "keep":
                runtime_env["env_vars"][_KEY_MARK] = fingerprint(key_for(None))
            if install:
                runtime_env["pip"] = {"packages": _pins(settings), "pip_check": False}
            with self._client() as client:
                if not output.startswith("s3://"):
                    open_store(output).put(f".{name}", b"")
                entrypoint = "python -m toqb_ray run run.yaml --address auto"
                client.submit_job(entrypoint=entrypoint, runtime_env=runtime_env, submission_id=name)
        return name

    def follow(self, name: str, write: Callable[[str], None]) -> int | None:
        """Pass on the job's output until it ends. Returns its exit code, or None if it was stopped."""
        shown, heard_at = 0, time.monotonic()
        while True:
            try:
                with self._client() as client:
                    job, log = client.get_job_info(name), client.get_job_logs(name)
            except UsageError:
                if not shown or time.monotonic() - heard_at > _OUTAGE_SECONDS:
                    raise
            else:
                heard_at = time.monotonic()
                write(log[shown:])
                shown = max(shown, len(log))
                if job.status == "STOPPED":
                    return None
                if job.status.is_terminal():
                    if job.driver_exit_code is None and job.status == "FAILED":
                        raise UsageError(f"The job {name} could not run: {job.message}")
                    return int(job.driver_exit_code or 0)
            time.sleep(_POLL_SECONDS)

    def stop(self, name: str) -> None:
        with self._client() as client:
            client.stop_job(name)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        from ray.exceptions import AuthenticationError
        from ray.job_submission import JobSubmissionClient

        # Some of Ray's loggers set their own level, so it is their common handler that has to be quiet.
        for handler in logging.getLogger("ray").handlers:
            handler.setLevel(logging.WARNING)
        try:
            with environment({_API_ADDRESS: self.address}):  # Ray puts its variables before the argument
                client = JobSubmissionClient(self.address)
            yield client
        except AuthenticationError:
            raise UsageError(
                f"{self.address} wants its token. Put it in ~/.ray/auth_token, or name its file in RAY_AUTH_TOKEN_PATH."
            ) from None
        except OSError:
            raise UsageError(f"No Ray cluster answers at {self.address}. Start one, or give --address.") from None
        except RuntimeError as error:
            raise UsageError(f"{self.address} refused: {str(error).strip().splitlines()[-1]}") from None


def check_submitted(settings: Settings) -> None:
    """In a submitted job, refuse an output folder that only has the same path as the submitter's."""
    if (mark := os.environ.get(_KEY_MARK)) and mark != fingerprint(key_for(None)):
        raise UsageError(
            f"The submitter has {KEY_VARIABLE}, and a job carries no secret. Set it on the cluster's head."
        )
    if (marker := os.environ.get(SUBMITTED)) and not (output := need_output(settings)).startswith("s3://"):
        store = open_store(output)
        if store.get(marker) is None:
            raise UsageError(f"The cluster does not see the submitter's {output}. Use s3://… or a shared mount.")
        store.delete([marker])


def pack(settings: Settings, folder: Path) -> str:
    """Write the code, the domains and a run file that needs nothing else of this machine. Returns the output."""
    domains, output = load_domains(settings), need_output(settings)
    inputs = [absolute(path) for path in need_input(settings)]
    examples = [path if path in built_in_domains() else absolute(path) for path in settings.examples]
    find_files(path for path in inputs if not path.startswith("s3://"))  # only the nodes need S3 credentials
    shutil.copytree(PACKAGE, folder / "toqb_ray", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(shipped("configs/domains"), folder / "toqb_ray/configs/domains", dirs_exist_ok=True)
    files = {f"domain-{domain.name}.yaml": domain.model_dump(mode="json") for domain in domains}
    run = settings.model_dump(mode="json", exclude_defaults=True, exclude={"address"})
    run |= {"domains": list(files), "input": inputs, "examples": examples, "output": output}
    if not settings.embedded:
        # This machine's OPENAI_BASE_URL decides where requests go, not a node's.
        run = {key: value for key, value in run.items() if key not in Endpoint.model_fields.keys() - {"model"}}
        run["endpoints"] = [one.model_dump(mode="json", exclude_none=True) for one in settings.generators()]
    if judge := settings.own_judge():
        run["judge"] = judge.model_dump(mode="json", exclude_none=True) | {"parameters": settings.judge_parameters()}
    elif isinstance(settings.judge, Judge):
        run["judge"] = {"parameters": settings.judge.parameters}
    if settings.batch_files:
        run["batch_files"] = absolute(settings.batch_files)
    for name, content in (files | {"run.yaml": run}).items():
        (folder / name).write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
    return output


def _pins(settings: Settings) -> list[str]:
    embeddings = settings.retrieval and settings.retrieval.scorer == "embeddings"
    maybe_japanese = any(domain.task == "utterances" for domain in load_domains(settings))
    lines = (
        shipped("requirements-extras.txt" if embeddings or maybe_japanese else "requirements.txt")
        .read_text()
        .splitlines()
    )
    return [line for line in lines if not line.startswith("ray==")]  # a job must use the cluster's own Ray
