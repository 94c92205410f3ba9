"""TLS and webhook signatures, checked by curl, OpenSSL and Python."""

import base64
import hmac
import json
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from e2e.api.server import server_url, token
from e2e.support import PATIENCE_SECONDS, World


@pytest.fixture
def certificate(world: World) -> Path:
    """A certificate for loopback, with its key beside it in the config folder."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE "
        "-keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=world.holdpoint, check=True, capture_output=True)
    return world.holdpoint / "cert.pem"


def test_a_call_is_held_and_answered_over_tls(world: World, certificate: Path) -> None:
    world.set_policy('[server]\ntls_cert = "cert.pem"\ntls_key = "key.pem"')
    agent, approver = token(world, "bot", "requester"), token(world, "ada", "approver")
    url = server_url(world)
    assert url.startswith("https://")
    call = json.dumps({"tool": "deploy", "cwd": "/"})
    options = ["--cacert", str(certificate), "--oauth2-bearer", agent, "--json", call]
    held = world.start("curl", "--silent", *options, f"{url}/calls")

    approve = ("approve", world.request(), "--server", url, "--token", approver)
    assert "certificate" in world.run(*approve).stderr
    world.env["SSL_CERT_FILE"] = str(certificate)
    world.ok(*approve)
    assert json.loads(held.communicate()[0])["state"] == "allowed"


def test_a_webhook_over_tls_carries_a_valid_signature(world: World, certificate: Path) -> None:
    deliveries: list[tuple[dict[str, str], bytes]] = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            deliveries.append((dict(self.headers), body))
            self.send_response(204)
            self.end_headers()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_name("key.pem"))
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.timeout = PATIENCE_SECONDS
        world.env["SSL_CERT_FILE"] = str(certificate)
        url = f"https://127.0.0.1:{server.server_port}/"
        world.set_policy(f'[[webhook]]\nurl = "{url}"\nsecret = "shared"')
        world.spawn("exec", "--", "make", "deploy")
        server.handle_request()

    [(headers, body)] = deliveries
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = base64.b64encode(hmac.digest(b"shared", signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{digest}"
    assert json.loads(body)["summary"] == "make deploy"
