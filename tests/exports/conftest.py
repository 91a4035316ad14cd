import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.exports.support import NOW


@pytest.fixture(scope="session")
def real_litellm():
    """`real_litellm(body, calls)` gives a cost for each call, or the text of an error."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("litellm_judge.py"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def costs(body, calls, now=NOW):
            job = {"map": body.decode(), "now": now, "calls": [{"at": now} | call for call in calls]}
            print(json.dumps(job, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield costs
