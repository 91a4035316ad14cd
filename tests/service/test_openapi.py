"""Generated requests find no crash, and no answer that the OpenAPI document does not describe."""

import subprocess
import sys
from pathlib import Path

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# A stale catalog answers 503 by design.
CONFIG = """
hooks = "hooks.py"

[checks.not_a_server_error]
expected-statuses = ["2xx", "3xx", "4xx", "503"]

[[operations]]
include-path-regex = "/v1/(prices|history|compare)/"
parameters = { "path.host" = "acme", "path.model" = "m" }
"""
HOOKS = """
import schemathesis

schemathesis.serializer("application/x-ndjson")(lambda context, value: str(value).encode(errors="replace"))
"""


def test_schemathesis_finds_nothing(stocked):
    url = stocked.serve().base_url
    (stocked.folder / "schemathesis.toml").write_text(CONFIG)
    (stocked.folder / "hooks.py").write_text(HOOKS)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{url}/schema/openapi.json", "--header", f"Authorization: {stocked.reviewer['Authorization']}"),
        *("--checks", CHECKS, "--phases", "examples,coverage,fuzzing", "--max-examples", "20", "--seed", "1"),
        *("--generation-database", "none", "--suppress-health-check", "all"),
    ]
    result = subprocess.run(command, cwd=stocked.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
