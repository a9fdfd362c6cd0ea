"""Forking needs a process without threads, so each case is a program of its own."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="pages are read in one process elsewhere"
)


def output_of(body):
    opening = "import os, signal, time, concurrent.futures\nfrom deltasync.embedded.process_pool import fork_readers\n"
    program = (
        f"{opening}with fork_readers(2) as pool:\n{textwrap.indent(textwrap.dedent(body), '    ')}"
    )
    return subprocess.run(
        [sys.executable, "-c", program],
        capture_output=True,
        text=True,
        timeout=60,
        start_new_session=True,
    ).stdout.split()


def test_each_thread_gets_its_own_answer_however_large():
    assert output_of("""
        bodies = [bytes([97 + n % 26]) * n * 20_000 for n in range(60)]
        with concurrent.futures.ThreadPoolExecutor(16) as threads:
            answers = list(threads.map(lambda body: pool.submit(bytes.upper, body).result(), bodies))
        print(answers == [body.upper() for body in bodies], pool.submit(os.getpid).result() != os.getpid())
    """) == ["True", "True"]


def test_an_error_comes_back_and_a_dead_worker_hangs_nobody():
    assert (
        output_of("""
        print(type(pool.submit(int, "x").exception()).__name__)
        for _ in range(8):
            try:
                pool.submit(os._exit, 1).result()
            except concurrent.futures.BrokenExecutor:
                print("broken")
    """)
        == ["ValueError"] + ["broken"] * 8
    )


def test_workers_exit_with_a_killed_parent():
    # A worker that lived on would hold the output pipe open, and the call would time out.
    assert output_of("""
        print(pool.submit(abs, -1).result(), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    """) == ["1"]


def test_ctrl_c_reaches_only_the_parent():
    assert output_of("""
        workers = set()
        while len(workers) < 2:  # until both have started
            workers |= {task.result() for task in [pool.submit(os.getpid) for _ in range(50)]}
        try:
            os.killpg(0, signal.SIGINT)
            time.sleep(30)
        except KeyboardInterrupt:
            print(pool.submit(abs, -1).result())
    """) == ["1"]
