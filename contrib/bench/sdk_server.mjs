// The least that a server on the official SDK can be: one tool, which reads a file.
import { readFile } from "node:fs/promises";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "one-tool", version: "1" });
server.registerTool("atlas_status", { description: "The state of each service." }, async () => ({
  content: [{ type: "text", text: await readFile(".logs/.tui-status.json", "utf8") }],
}));
await server.connect(new StdioServerTransport());
