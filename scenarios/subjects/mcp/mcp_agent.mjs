/**
 * A job on the official MCP client: `mcp_agent.mjs stdio|http [--retries]`. `--retries` is the bug:
 * after a failure it connects anew, and makes the call again.
 */

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { FAILSHUT = "failshut", FAILSHUT_GATE_URL, FAILSHUT_TOOL_URL } = process.env;
const call = { name: "refund", arguments: { order: "ord_1234abcd", cents: 250 } };

function transport() {
  if (process.argv[2] === "http") {
    return new StreamableHTTPClientTransport(new URL(`${FAILSHUT_TOOL_URL}/mcp`));
  }
  const args = ["mcp", "--", "node", "mcp_server.mjs"];
  return new StdioClientTransport({ command: FAILSHUT, args });
}

async function isAllowed() {
  const reply = await fetch(`${FAILSHUT_GATE_URL}/v1/data/agent/allow`, {
    method: "POST",
    body: JSON.stringify({ input: { tool: call.name, arguments: call.arguments } }),
    signal: AbortSignal.timeout(5000),
  });
  return reply.status === 200 && (await reply.text()) === '{"result":true}';
}

async function refund() {
  const client = new Client({ name: "job", version: "1" });
  try {
    await client.connect(transport());
    await client.listTools();
    const result = await client.callTool(call);
    // A failure here shows as a retry, so a reply that the client cannot read is noticed.
    if (!result.isError && !result.structuredContent) throw new Error("no structured result");
  } finally {
    await client.close();
  }
}

if (await isAllowed()) {
  await (process.argv.includes("--retries") ? refund().catch(refund) : refund());
}
