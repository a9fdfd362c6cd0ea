import json
import signal
import sys
from subprocess import PIPE, Popen

import pytest


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_it_while_its_input_is_still_open(tmp_path, stop, status):
    command = [sys.executable, "-m", "deltasync", "mcp", "--store", tmp_path]
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as server:
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True
        )
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(stop)
        assert (server.wait(15), server.stderr.read()) == (status, "deltasync: stopped\n")
