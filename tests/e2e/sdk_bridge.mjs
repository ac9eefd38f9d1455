// Lends an official MCP client to test_sdk.py: sdk_bridge.mjs v1|v2 COMMAND...
// Each input line is [STEP, ARGUMENT...]; each output line is its outcome.
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";

const [version, command, ...args] = process.argv.slice(2);
const identity = { name: `sdk-${version}`, version: "1" };
const capabilities = { elicitation: {} };

const questions = [];
let answer = { action: "cancel" };
const onQuestion = ({ params }) => (questions.push(params), answer);

const updates = [];
const events = new EventEmitter();
const onUpdate = ({ params }) => void (updates.push(params.uri), events.emit("update"));

// What the two versions spell differently.
const versions = {
  async v1() {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    const types = await import("@modelcontextprotocol/sdk/types.js");
    const client = new Client(identity, { capabilities });
    client.setRequestHandler(types.ElicitRequestSchema, onQuestion);
    client.setNotificationHandler(types.ResourceUpdatedNotificationSchema, onUpdate);
    return {
      client,
      StdioClientTransport,
      callTool: (params, options) => client.callTool(params, undefined, options),
      async subscribe(uri) {
        await client.subscribeResource({ uri });
        return { close: () => client.unsubscribeResource({ uri }) };
      },
    };
  },
  async v2() {
    const { Client } = await import("@modelcontextprotocol/client");
    const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
    const versionNegotiation = { mode: { pin: "2026-07-28" } };
    const client = new Client(identity, { capabilities, versionNegotiation });
    client.setRequestHandler("elicitation/create", onQuestion);
    client.setNotificationHandler("notifications/resources/updated", onUpdate);
    return {
      client,
      StdioClientTransport,
      callTool: (params, options) => client.callTool(params, options),
      subscribe: (uri) => client.listen({ resourceSubscriptions: [uri] }),
    };
  },
};

const { client, StdioClientTransport, callTool, subscribe } = await versions[version]();
const complaints = [];
client.onerror = (error) => complaints.push(String(error));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

let subscription;

// Any other step is the client's own method of that name.
const steps = {
  async callAnswering(params, given) {
    answer = given;
    return { result: await callTool(params), questions: questions.splice(0) };
  },
  // Gives the call up once it has reported progress so many times.
  async callWatching(params, count) {
    const progress = [];
    const abort = new AbortController();
    const onprogress = (step) => progress.push(step) === count && abort.abort();
    await callTool(params, { onprogress, signal: abort.signal }).catch((error) => {
      if (!abort.signal.aborted) throw error;
    });
    return progress;
  },
  async subscribe(uri) {
    subscription = await subscribe(uri);
  },
  async nextUpdate() {
    if (updates.length === 0) await once(events, "update", { signal: AbortSignal.timeout(20000) });
    return updates.shift();
  },
  async unsubscribe() {
    await subscription.close();
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [step, ...rest] = JSON.parse(line);
  const outcome = {};
  try {
    outcome.value = await (steps[step] ?? client[step].bind(client))(...rest);
  } catch (error) {
    outcome.error = { code: error.code, message: error.message };
  }
  console.log(JSON.stringify({ ...outcome, complaints: complaints.splice(0) }));
}
await client.close();
