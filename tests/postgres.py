"""A real, temporary PostgreSQL."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from tests.support import free_port


def find_binaries():
    """Debian keeps the server's programs off PATH."""
    found = shutil.which("initdb")
    folders = [Path(found).resolve().parent] if found else []
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return next((folder for folder in folders if (folder / "pg_ctl").exists()), None)


class Postgres:
    def __init__(self, binaries):
        self.binaries, self.port = binaries, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="catalog-postgres-"))
        # The server refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._numbers = count()
        self.run("initdb", "-D", "data", "-U", "catalog", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        self.start()

    def run(self, program, *arguments):
        command = [self.binaries / program, *arguments]
        return subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True).stdout

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        self.run("pg_ctl", "-D", "data", "-m", "fast", "-w", "stop")

    def new_database(self):
        name = f"catalog{next(self._numbers)}"
        self.run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "catalog", name)
        return f"postgresql://catalog@127.0.0.1:{self.port}/{name}"

    def remove(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)
