"""A catalog under test, driven as its users would: by commands and over HTTP."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from functools import cached_property
from unittest import mock

import httpx
import uvicorn
from click.testing import CliRunner

from catalog import registry
from catalog.app import create_app
from catalog.cli import main
from catalog.service import Service
from catalog.settings import Settings
from tests.support import eventually, free_port

TRUSTED = "official,confirmed,single"


def offline_environment():
    """Every source points at a closed port on loopback, so that no test can reach the real one."""
    urls = {f"CATALOG_{name.upper().replace('-', '_')}_URL": "http://127.0.0.1:9/" for name in registry.installed()}
    return urls | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def models_dev(**hosts):
    """`models_dev(acme={"m": {"input": 2, "output": 10}})`, in that source's format."""
    return {
        host: {
            "id": host,
            "name": host,
            "models": {model: {"id": model, "cost": cost} for model, cost in costs.items()},
        }
        for host, costs in hosts.items()
    }


class Catalog(ExitStack):
    def __init__(self, database_url, folder):
        super().__init__()
        self.database_url, self.folder = database_url, folder
        self.env = {"CATALOG_DATABASE_URL": database_url}

    def run(self, *arguments, code=0, input=None):
        """A command, in this process. The result has `stdout` and `stderr`."""
        result = CliRunner().invoke(main, [str(a) for a in arguments], input, self.env, catch_exceptions=False)
        assert code is None or result.exit_code == code, result.output
        return result

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def save(self, source, when, document):
        path = self.folder / "feeds" / source / f"{when}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())

    def sync(self, when, document, *options, source="models-dev", code=0):
        """Sync one document as if it was seen at `when`."""
        self.save(source, when, document)
        return self.run("sync", "--from", self.folder / "feeds", *options, code=code)

    def token(self, name, role):
        return self.run("token", "create", name, "--role", role).stdout.strip()

    @cached_property
    def reviewer(self):
        """Headers for a write."""
        return {"Authorization": f"Bearer {self.token('reviewer-1', 'reviewer')}"}

    def serve(self, local=True):
        """An HTTP client for a server in this process, which starts quickly. It never syncs."""
        self.run("token", "list")  # creates the database
        with mock.patch.dict(os.environ, self.env):
            service = Service(Settings.load(), local_listener=local)
        port = free_port()
        app = create_app(service)
        server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, interface="asgi3"))
        thread = threading.Thread(target=server.run)
        thread.start()
        self.callback(thread.join)
        self.callback(setattr, server, "should_exit", True)
        eventually(lambda: server.started or not thread.is_alive())
        client = self.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False))
        client.app = app
        client.service = service  # `service.refresh()` spares waiting for the poll after a command
        return client

    def spawn(self, *arguments, program=(sys.executable, "-m", "catalog")):
        """A command as a process of its own. Its output is in the file `process.log`."""
        log = self.folder / f"process-{len(list(self.folder.glob('process-*')))}.log"
        with log.open("wb") as output:
            command = [*program, *map(str, arguments)]
            process = subprocess.Popen(
                command,
                env=os.environ | self.env,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.log = log
        self.callback(kill, process)
        return process

    def serve_process(self, *options, **spawning):
        """An HTTP client for the real `catalog serve`, which is its `process`."""
        port = free_port()
        process = self.spawn("serve", "--port", port, *options, **spawning)
        client = self.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False))
        client.process = process

        def answers():
            assert process.poll() is None, process.log.read_text()
            with suppress(httpx.TransportError):
                return client.get("/healthz").is_success

        eventually(answers)
        return client


def kill(process):
    """`kill -9` for a spawned process and its children."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
