// Drives a listener with an official client: sdk_http.mjs v1|auto|v2 URL TOKEN
// Prints what it saw as JSON. The service "api" must be starting.
const [kind, url, token] = process.argv.slice(2);
const v1 = kind === "v1";
const { Client, StreamableHTTPClientTransport } = v1
  ? {
      ...(await import("@modelcontextprotocol/sdk/client/index.js")),
      ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
    }
  : await import("@modelcontextprotocol/client");

const seen = { complaints: [], questions: 0, progress: 0 };

async function connect(bearer) {
  const mode = kind === "auto" ? "auto" : { pin: "2026-07-28" };
  const client = new Client(
    { name: kind, version: "1" },
    { capabilities: { elicitation: {} }, versionNegotiation: { mode } },
  );
  const requestInit = { headers: { Authorization: `Bearer ${bearer}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  return client;
}

seen.stranger = await connect("wrong").then(
  () => "admitted",
  (error) => error.message,
);

const client = await connect(token);
client.onerror = (error) => seen.complaints.push(String(error));

async function call(name, args, options) {
  const params = { name, arguments: args };
  const result = await client.callTool(params, ...(v1 ? [undefined, options] : [options]));
  return result.content[0].text;
}

if (!v1) {
  client.setRequestHandler("elicitation/create", () => {
    seen.questions++;
    return { action: "accept", content: { confirm: true } };
  });
}
seen.subscribes = client.getServerCapabilities().resources.subscribe;
seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
seen.status = (await client.readResource({ uri: "atlas://status" })).contents[0].text;
seen.wait = await call("atlas_wait_ready", { timeout_s: 2 }, { onprogress: () => seen.progress++ });
seen.action = await call("atlas_run_action", { action: "R" });

if (seen.subscribes) {
  const { promise, resolve } = Promise.withResolvers();
  client.setNotificationHandler("notifications/resources/updated", resolve);
  const subscription = await client.listen({ resourceSubscriptions: ["atlas://status"] });
  await call("atlas_stop_service", { service: "api" });
  seen.updated = (await promise).params.uri;
  await subscription.close();
}
console.log(JSON.stringify(seen));
await client.close();
