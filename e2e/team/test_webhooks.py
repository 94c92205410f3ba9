"""Replicas share the delivery of webhooks."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

from e2e.support import PATIENCE_SECONDS
from e2e.team.replicas import Team


def test_two_replicas_deliver_each_event_once_and_in_order(team: Team) -> None:
    delivered: list[str] = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            delivered.append(json.loads(body)["request"])
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.timeout = PATIENCE_SECONDS
        replicas = [team.a, team.b]
        for replica in replicas:
            replica.world.set_policy(f'[[webhook]]\nurl = "http://127.0.0.1:{server.server_port}/"')
        asked = []
        for number, replica in enumerate(replicas * 5):
            call = {"tool": f"deploy-{number}", "cwd": "/", "wait": False}
            asked.append(replica.ok("POST", "/calls", team.agent, call)["request"])
            server.handle_request()
    assert delivered == asked
