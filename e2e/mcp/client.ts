// The official TypeScript client, driven by JSON lines. client.py is its twin, and has the details.

import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

type Order = [verb: string, name: string, args: Record<string, string>];

const [target = "", ...rest] = process.argv.slice(2);
const client = new Client({ name: "e2e", version: "1" }, { capabilities: { sampling: {}, elicitation: {} } });
client.setRequestHandler(CreateMessageRequestSchema, () => ({
  model: "none",
  role: "assistant",
  content: { type: "text", text: "sampled by the client" },
}));
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "elicited" } }));

await client.connect(
  target.startsWith("http:")
    ? new StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } },
      })
    : new StdioClientTransport({ command: target, args: rest, env: process.env as Record<string, string> }),
);

function perform([verb, name, args]: Order, progress: number[]): Promise<unknown> {
  const onprogress = (update: { progress: number }) => void progress.push(update.progress);
  switch (verb) {
    case "tools":
      return client.listTools();
    case "read":
      return client.readResource({ uri: name });
    case "prompt":
      return client.getPrompt({ name, arguments: args });
    default:
      return client.callTool({ name, arguments: args }, undefined, { onprogress });
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const progress: number[] = [];
  void perform(JSON.parse(line) as Order, progress).then(
    (result) => console.log(JSON.stringify({ result, progress })),
    (error: unknown) => console.log(JSON.stringify({ error: String(error) })),
  );
}
await client.close();
