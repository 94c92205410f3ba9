"""A world's HTTP server, and its tokens."""

import json

from e2e.support import World


def token(world: World, name: str, role: str) -> str:
    return world.ok("token", "create", name, "--role", role).strip()


def server_url(world: World) -> str:
    """The address of the running daemon's HTTP server."""
    return str(json.loads(world.ok("status", "--json"))["services"]["web"]["detail"])
