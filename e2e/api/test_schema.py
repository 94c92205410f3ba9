"""schemathesis, fed the OpenAPI document, finds no 5xx and no reply that breaks its schema."""

import pytest

from e2e.api.server import server_url, token
from e2e.support import TOOLS, World

CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance"


@pytest.mark.parametrize(
    ("role", "selection"),
    [
        ("requester", "--include-path-regex=^/(calls|team)"),
        # The stream never ends, and a pause would deny the request that other routes are tried on.
        ("approver", "--exclude-path-regex=^/(calls|team|events|pause)"),
        ("approver", "--include-path=/pause"),
    ],
)
def test_generated_requests_never_break_the_server(world: World, role: str, selection: str) -> None:
    secret = token(world, "fuzzer", role)
    world.spawn("exec", "--", "make", "deploy")
    (world.project / "schemathesis.toml").write_text(f'[parameters]\nid = "{world.request()}"')
    # Generated calls that are held end by themselves.
    world.set_policy("[approval]\ntimeout_secs = 0")
    run = world.start(
        TOOLS / "python/bin/schemathesis",
        "run",
        f"{server_url(world)}/openapi.json",
        f"--header=Authorization: Bearer {secret}",
        # A forwarded caller has no disk here, so a generated search of `/` walks nothing.
        "--header=X-Forwarded-For: 127.0.0.1",
        f"--checks={CHECKS}",
        "--phases=coverage,fuzzing",
        "--max-examples=20",
        "--seed=1",
        "--request-timeout=60",
        "--suppress-health-check=all",
        selection,
    )
    output, errors = run.communicate()
    assert run.returncode == 0, output + errors
    assert "panicked" not in (world.holdpoint / "state/daemon.log").read_text()
