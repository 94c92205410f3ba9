"""The official Python client, driven by JSON lines.

Its arguments are a server's command, or its URL and a token. Each line of input is
`[verb, name, arguments]`. Orders run side by side, and each prints a line when it ends.
"""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.oauth import BearerAuth


async def sample(context: Any, params: Any) -> types.CreateMessageResult:
    content = types.TextContent(type="text", text="sampled by the client")
    return types.CreateMessageResult(model="none", role="assistant", content=content)


async def elicit(context: Any, params: Any) -> types.ElicitResult:
    return types.ElicitResult(action="accept", content={"name": "elicited"})


async def perform(client: Client, verb: str, name: str, arguments: dict[str, Any]) -> None:
    updates: list[float] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        updates.append(progress)

    result: types.Result
    try:
        if verb == "tools":
            result = await client.list_tools()
        elif verb == "read":
            result = await client.read_resource(name)
        elif verb == "prompt":
            result = await client.get_prompt(name, arguments)
        else:
            result = await client.call_tool(name, arguments, progress_callback=note)
        fields = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        report = {"result": fields, "progress": updates, "version": client.protocol_version}
    except MCPError as error:
        report = {"error": str(error)}
    print(json.dumps(report), flush=True)


async def main(target: str, *rest: str) -> None:
    is_url = target.startswith("http:")
    command = StdioServerParameters(command=target, args=list(rest), env=dict(os.environ))
    client = Client(
        target if is_url else command,
        auth=BearerAuth(rest[0]) if is_url else None,
        sampling_callback=sample,
        elicitation_callback=elicit,
    )
    async with client, asyncio.TaskGroup() as orders:
        while line := await asyncio.to_thread(sys.stdin.readline):
            orders.create_task(perform(client, *json.loads(line)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
