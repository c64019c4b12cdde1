import os
import signal
import subprocess
import sys
import time

import pytest

from judge_service.errors import GradingError
from judge_service.execution import loop, worker_process
from judge_service.execution.process_pool import CALLER, OverLimitError, ProcessPool

LIMITS = f"from {worker_process.__name__} import ResourceLimits as Limits"
ENDLESS = "any(False for _ in iter(int, 1))"
SCRIPT = """
import multiprocessing, sys
from judge_service.execution import loop
from judge_service.execution.process_pool import ProcessPool

pool = ProcessPool("os:getpid")

def worker():
    return loop.submit(pool.run()).result()

first = worker()
child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(worker() == first), daemon=True)
child.start()
child.join()
print(child.exitcode, first, flush=True)
sys.stdin.read()
"""


def start(pool, expression):
    return loop.submit(pool.run(expression))


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_arguments_and_results_of_any_size_pass_through():
    text = "ş\n\ud800" * 100_000
    assert loop.submit(ProcessPool("builtins:str").run(text)).result(60) == text


def test_a_call_over_the_limit_is_stopped_and_the_next_one_runs():
    pool = ProcessPool("builtins:eval", cpu_seconds=0.1)
    with pytest.raises(OverLimitError):
        start(pool, ENDLESS).result(60)
    assert start(pool, "1 + 1").result(60) == 2


def test_a_slow_call_holds_up_no_other_and_a_killed_worker_is_an_error(tmp_path):
    pool = ProcessPool("builtins:eval", cpu_seconds=60, slow_seconds=0.1, slots=1)
    (pids := tmp_path / "pids").touch()
    slow = start(pool, f"print(__import__('os').getpid(), file=open({str(pids)!r}, 'a')) or {ENDLESS}")
    assert start(pool, "1 + 1").result(60) == 2
    assert not slow.done()
    (busy,) = wait_for(lambda: pids.read_text().split()[2:])
    os.kill(int(busy), signal.SIGKILL)
    with pytest.raises(GradingError) as caught:
        slow.result(60)
    assert caught.value.kind == "worker_failed"


@pytest.mark.parametrize("after", ["pass", "while True: pass"])
def test_a_library_cannot_swallow_the_sign_that_it_is_slow(after):
    script = (
        f"{LIMITS}\n"
        "with Limits(10**9).cpu_time(20, 0.02):\n"
        f"    try:\n        while True: pass\n    except BaseException:\n        pass\n    {after}"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.strip().endswith("Slow")


def test_a_slow_call_is_not_interrupted_in_an_import(tmp_path, monkeypatch):
    """Like NumPy, this module cannot be loaded twice in a process."""
    (tmp_path / "once.py").write_text(
        "import sys, time\n"
        "assert not hasattr(sys, 'begun')\n"
        "sys.begun = time.process_time()\n"
        "while time.process_time() < sys.begun + 0.2: sum(range(10**4))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    pool = ProcessPool("builtins:eval", slow_seconds=0.02, slots=1)
    assert start(pool, "__import__('once').__name__").result(60) == "once"


@pytest.mark.parametrize(
    ("system", "seconds", "work"),
    [
        ("sys.modules['resource'] = None; del signal.setitimer", 0.3, "while True: pass"),
        (
            "import resource; resource.setrlimit = lambda *_: int('')",
            30,
            "held = b'x' * 10**8; time.sleep(30)",
        ),
    ],
    ids=["time without timers", "memory without a limit"],
)
def test_a_thread_keeps_the_limits_that_the_system_cannot(system, seconds, work):
    script = (
        f"import signal, sys, time\n{system}\n{LIMITS}\n"
        f"with Limits(10**7).cpu_time({seconds}, 0):\n    {work}"
    )
    # Through a shell, since Linux hands this process's peak memory down to a direct child.
    command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-c", script]
    assert subprocess.run(command, timeout=60).returncode == worker_process.OVER_LIMIT_EXIT


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux refuses the memory outright")
def test_the_system_refuses_memory_over_the_limit():
    script = f"{LIMITS}\nLimits(10**8); bytearray(10**9)"
    assert b"MemoryError" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr


def test_an_unguarded_script_may_fork_a_daemon_and_leaves_no_worker_when_killed(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, script], stdin=-1, stdout=-1, text=True) as process:
        exit_code, worker = process.stdout.readline().split()
        assert (exit_code, is_running(worker)) == ("0", True)
        process.kill()
    wait_for(lambda: not is_running(worker))


def test_callers_take_turns():
    pool, order = ProcessPool("builtins:str", slots=1), []

    async def call(caller):
        CALLER.set(caller)
        order.append(await pool.run(caller))

    loop.run(loop.gather(map(call, "aaaaabb")))
    assert "".join(order) == "aababaa"


def test_a_slow_call_is_killed_when_its_caller_leaves(tmp_path):
    pool = ProcessPool("builtins:eval", cpu_seconds=600, slow_seconds=0.02, slots=1)
    (pids := tmp_path / "pids").touch()
    slow = start(pool, f"print(__import__('os').getpid(), file=open({str(pids)!r}, 'a')) or {ENDLESS}")
    (busy,) = wait_for(lambda: pids.read_text().split()[2:])
    slow.cancel()
    assert wait_for(lambda: not is_running(busy))
