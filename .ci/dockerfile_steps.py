"""Runs the Dockerfile's own install, start and health steps in a clean folder, where no Docker engine is at hand."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent


def main(image: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "").replace("8000", port).replace("0.0.0.0", "127.0.0.1")
    text = re.sub(r"/(opt/catalog|data)\b", lambda found: f"{image}{found[0]}", text)
    build, final = (
        [line.split(None, 1) for line in stage.splitlines()[1:] if line] for stage in text.split("FROM ")[1:]
    )
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    (work := image / "build").mkdir()
    for instruction, rest in build:
        if instruction == "RUN":
            subprocess.run(rest, shell=True, check=True, cwd=work, env=env, stdout=subprocess.DEVNULL)
        elif instruction == "COPY":
            *sources, target = rest.split()
            for source in sources:
                (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, work / target)
    shutil.rmtree(work)  # the final stage does not have it

    steps = dict(final)
    env |= dict(pair.replace("$PATH", env["PATH"]).split("=", 1) for pair in steps["ENV"].split())
    (data := Path(steps["WORKDIR"])).mkdir()
    start = [*json.loads(steps["ENTRYPOINT"]), *json.loads(steps["CMD"]), "--port", port, "--no-sync"]
    health = json.loads(steps["HEALTHCHECK"].partition("CMD")[2])
    server = subprocess.Popen(start, cwd=data, env=env, stderr=subprocess.DEVNULL)
    deadline = time.monotonic() + 120
    try:
        while subprocess.run(health, env=env, stderr=subprocess.DEVNULL).returncode:
            assert server.poll() is None, "the server ended before it was healthy"
            assert time.monotonic() < deadline, "the server never became healthy"
            time.sleep(0.5)
    finally:
        server.terminate()
    assert server.wait(30) == 0 and (data / "catalog.db").exists()
    print("The Dockerfile's steps install, start, pass the health check and stop cleanly.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
