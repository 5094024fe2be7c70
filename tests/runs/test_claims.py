import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import pytest

from phaseline.runs import claims
from phaseline.runs.claims import Claims
from processes import Processes

HOLDER = """
import pathlib, sys, time
from phaseline.runs.claims import Claims
print(Claims(pathlib.Path(sys.argv[1])).__enter__().take("run"), flush=True)
time.sleep(100)
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "runs").mkdir()
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Claims(tmp_path))


def age(path):
    os.utime(path, (0, time.time() - claims.EXPIRY_SECONDS - 10))


def test_a_claim_excludes_others_until_it_is_released(command, tmp_path):
    with Claims(tmp_path) as first, Claims(tmp_path) as second:
        assert first.take("a")
        assert not second.take("a")
        assert second.take("b")
        first.release("a")
        assert second.take("a")
    assert not list((tmp_path / "runs/claims").iterdir())


def test_a_command_outlives_the_deletion_of_its_claims(command, tmp_path):
    first = command()
    shutil.rmtree(tmp_path / "runs/claims")
    assert first.take("a")
    assert not command().take("a")


def test_a_claim_expires_unless_it_is_renewed(command, monkeypatch):
    monkeypatch.setattr(claims, "_RENEWALS_PER_EXPIRY", 1e12)
    sleeper = command()
    assert sleeper.take("run")
    age(sleeper.file)
    sleeper.renew()
    assert not command().take("run")
    age(sleeper.file)
    assert command().take("run")
    sleeper.release("run")
    assert not sleeper.take("run")
    assert sleeper.take("another")


def test_a_killed_commands_claim_is_free_at_once_but_only_on_its_host(command, tmp_path):
    with Processes() as processes:
        holder = processes.python("-c", HOLDER, tmp_path)
        assert holder.stdout.readline() == "True\n"
        assert not command().take("run")
        holder.send_signal(signal.SIGKILL)
        os.waitid(os.P_PID, holder.pid, os.WEXITED | os.WNOWAIT)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(claims, "_host", lambda: "another")
            assert not command().take("run")
        assert command().take("run")


@pytest.mark.parametrize("content", [b"", b"\xff\n99999999999999999999\nx\n"])
def test_a_damaged_claim_expires_too(command, content):
    taker = command()
    (path := taker.file.with_name("run")).write_bytes(content)
    assert not taker.take("run")
    age(path)
    assert taker.take("run")


def test_of_many_who_find_a_claim_expired_one_gets_it(command):
    rivals, barrier = [command() for _ in range(6)], Barrier(6)

    def take(rival, name):
        barrier.wait()
        return rival.take(name)

    with ThreadPoolExecutor(len(rivals)) as threads:
        for name in map(str, range(200)):
            dead = command()
            dead.take(name)
            age(dead.file)
            assert sum(threads.map(take, rivals, [name] * len(rivals))) == 1
