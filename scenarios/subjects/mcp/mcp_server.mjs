/** A real MCP server. It leaves a file when it starts, and another if its tool ever runs. */

import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "shop", version: "1" });
const inputSchema = { order: z.string().regex(/^ord_[a-z0-9]{8}$/), cents: z.int().positive() };

server.registerTool("refund", { inputSchema, outputSchema: { id: z.uuid() } }, () => {
  writeFileSync("real-tool-ran", "");
  return { content: [], structuredContent: { id: crypto.randomUUID() } };
});

writeFileSync("real-server-started", "");
await server.connect(new StdioServerTransport());
