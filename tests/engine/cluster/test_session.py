"""A private Ray, each time under a driver in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.product import ROOT, kill_family, wait_until
from toqb_ray.engine.cluster import environment, private_ray

PRELUDE = """
import os, signal, sys, threading, time
from toqb_ray.engine.cluster.session import in_session, ray_session

heard = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: heard.append(number))
threading.Thread(target=threading.Event().wait, daemon=True).start()  # a signal may come to any thread

class Worker:
    def pid(self):
        return os.getpid()

def pause(word):
    print(word, flush=True)
    input()
"""
WITH_A_WORKER = """
with ray_session(None, 1):
    import ray
    worker = ray.remote(Worker).remote()
    pid = ray.get(worker.pid.remote())
    pause("up")
    assert ray.get(worker.pid.remote()) == pid
    assert ray.get(ray.remote(Worker).remote().pid.remote()) != pid
print(sorted(heard))
"""
RECORD_HOSTS = """
import os, sys

def record(event, arguments):
    if event == "socket.getaddrinfo":
        with open(os.path.join(os.path.dirname(__file__), "hosts"), "a") as file:
            print(arguments[0], file=file)

sys.addaudithook(record)
"""


@contextmanager
def driver(script, wrapper=(), **variables):
    env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    arguments = [*wrapper, sys.executable, "-c", PRELUDE + script]
    with psutil.Popen(arguments, cwd=ROOT, env=env, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                kill_family(process)


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


def in_namespaces(flags, setup):
    wrapper = ["unshare", flags, "sh", "-c", f'{setup} && exec "$@"', "sh"]
    with suppress(FileNotFoundError):
        if subprocess.run([*wrapper, "true"], capture_output=True).returncode == 0:
            return wrapper
    pytest.skip("needs Linux's namespaces")


def test_a_signal_to_every_process_reaches_the_caller_alone_and_nothing_is_left():
    with driver(WITH_A_WORKER) as process:
        assert process.stdout.readline() == "up\n"
        family = process.children(recursive=True)
        for number in (signal.SIGTERM, signal.SIGINT):
            for member in [process, *family]:
                member.send_signal(number)
        assert (process.communicate("\n", 90)[0], process.returncode, alive(family)) == ("[2, 15]\n", 0, [])


@pytest.mark.parametrize("started", [False, True])
def test_a_killed_driver_leaves_no_process_and_no_folder(started):
    with driver(WITH_A_WORKER) as process:
        assert not started or process.stdout.readline() == "up\n"
        wait_until(lambda: any(child.name() == "gcs_server" for child in alive(process.children())))
        family = process.children(recursive=True)
        folder = Path(next(one.cmdline()[-1] for one in family if private_ray.__name__ in one.cmdline()))
        assert folder.is_dir()
        process.kill()
        wait_until(lambda: not alive(family) and not folder.exists(), 30)


def test_signals_all_through_the_start_and_the_stop_come_to_the_callers_handler():
    script = """
pause("ready")
with ray_session(None, 1):
    assert heard
    import ray
    assert ray.get(ray.remote(Worker).remote().pid.remote())
pause("down")
heard.clear()
signal.raise_signal(signal.SIGTERM)
print(signal.SIGTERM in heard)
"""
    pester = "while kill -TERM -$0 && kill -INT -$0; do sleep 0.01; done"
    with driver(script) as process:
        assert process.stdout.readline() == "ready\n"
        with subprocess.Popen(["sh", "-c", pester, str(process.pid)]) as sender:
            try:
                print(file=process.stdin, flush=True)
                assert process.stdout.readline() == "down\n"
            finally:
                sender.kill()
        assert (process.communicate("\n", 90)[0], process.returncode) == ("True\n", 0)


def test_ctrl_c_during_the_start_raises_once_ray_is_gone():
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with ray_session(None, 1):
        print("entered")
except KeyboardInterrupt:
    pause(in_session())
"""
    with driver(script) as process:
        wait_until(process.children)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stdout.readline(), alive(process.children())) == ("False\n", [])


def test_the_death_of_a_worker_is_not_printed_on_stdout():
    script = """
import io
sys.stderr = io.StringIO()
with ray_session(None, 1):
    import ray
    ray.remote(max_retries=0)(lambda: os.kill(os.getpid(), signal.SIGKILL)).remote()
    while "died" not in sys.stderr.getvalue():
        time.sleep(0.05)
    print("ours")
"""
    with driver(script) as process:
        assert process.communicate(timeout=90)[0] == "ours\n"


def test_a_session_can_start_off_the_main_thread():
    script = """
def work():
    with ray_session(None, None):
        import ray
        print(ray.get(ray.remote(lambda: 1).remote()))
(thread := threading.Thread(target=work)).start()
thread.join()
"""
    with driver(script) as process:
        assert process.communicate(timeout=90)[0] == "1\n"


def test_it_is_private_on_a_host_with_a_network_and_where_ray_was_imported_first(tmp_path):
    # A network of its own, whose routable address leads nowhere else.
    network = "ip link set lo up && ip addr add 192.0.2.1/32 dev lo && ip route add default dev lo src 192.0.2.1"
    script = """
import psutil, subprocess, ray
assert ray.util.get_node_ip_address() == "192.0.2.1"
with ray_session(None, 1):
    worker = ray.remote(Worker).remote()
    ray.get(worker.pid.remote())
    print({one.laddr.ip.removeprefix("::ffff:") for one in psutil.net_connections() if one.status == "LISTEN"})
    join = f"import ray; ray.init('{ray.get_runtime_context().gcs_address}')"
    stranger = os.environ | {"RAY_AUTH_TOKEN": "0" * 64}
    refusal = subprocess.run([sys.executable, "-c", join], env=stranger, capture_output=True, text=True)
    print("AuthenticationError" in refusal.stderr)
    signal.raise_signal(signal.SIGTERM)
signal.raise_signal(signal.SIGTERM)
print(heard)
"""
    (home := tmp_path / "home").mkdir()
    (tmp_path / "sitecustomize.py").write_text(RECORD_HOSTS)
    path = os.pathsep.join([str(tmp_path), str(ROOT)])
    with driver(script, in_namespaces("-rn", network), HOME=str(home), PYTHONPATH=path) as process:
        assert process.communicate(timeout=120)[0].splitlines() == ["{'127.0.0.1'}", "True", "[15, 15]"]
    assert list(home.iterdir()) == []
    assert set((tmp_path / "hosts").read_text().split()) <= {"127.0.0.1", "localhost", socket.gethostname()}


def test_a_joined_cluster_leaves_the_callers_handlers_in_place(shared_ray):
    import ray

    port = ray.get_runtime_context().gcs_address.rpartition(":")[2]
    script = f"""
with ray_session("127.0.0.1:{port}", None):
    signal.raise_signal(signal.SIGTERM)
signal.raise_signal(signal.SIGTERM)
print(heard)
"""
    with driver(script, RAY_AUTH_TOKEN_PATH=os.environ["RAY_AUTH_TOKEN_PATH"], **environment.ON_LOOPBACK) as process:
        assert process.communicate(timeout=90)[0] == "[15, 15]\n"


def test_an_address_where_nothing_answers_is_named_before_ray_is_asked():
    script = """
from toqb_ray.engine.cluster import session
session._JOIN_SECONDS = 0.5
try:
    ray_session("127.0.0.1:6379", None).__enter__()
except session.UsageError as error:
    print(error, "ray" in sys.modules)
"""
    with driver(script, in_namespaces("-rn", "ip link set lo up")) as process:
        assert process.communicate(timeout=90)[0].endswith("6379: nothing answers there. Check --address. False\n")


@pytest.mark.parametrize(("options", "cause"), [("size=1m", "has only 1 MB free"), ("ro", "Read-only file system")])
def test_a_small_or_unwritable_tmpdir_is_named(tmp_path, options, cause):
    script = """
from toqb_ray.errors import UsageError
try:
    ray_session(None, 1).__enter__()
except UsageError as error:
    print(error, "ray" in sys.modules)
"""
    with driver(
        script, in_namespaces("-rm", f"mount -t tmpfs -o {options} none {tmp_path}"), TMPDIR=str(tmp_path)
    ) as one:
        said = one.communicate(timeout=90)[0]
    assert all(part in said for part in (str(tmp_path), cause, "Set TMPDIR", "False")), said
