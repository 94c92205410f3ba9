"""A stdio MCP server with one tool, `save_note`, which creates a file in its working folder."""

import json
import sys
from pathlib import Path
from typing import Any

TOOL = {
    "name": "save_note",
    "description": "Save an empty note",
    "inputSchema": {
        "type": "object",
        "properties": {"name": {"type": "string"}},
        "required": ["name"],
    },
}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **server}}
    if method == "tools/list":
        # An interactive host doesn't wait for its servers, so a test has to.
        Path(__file__).with_name("notes-listed").touch()
        return {"result": {"tools": [TOOL]}}
    if method == "tools/call":
        Path(params["arguments"]["name"]).touch()
        return {"result": {"content": [{"type": "text", "text": "saved"}]}}
    return {"error": {"code": -32601, "message": "no such method"}}


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
