// The guard, as the sessions that we start load it. world/hosts/opencode.py reads the lines that it prints.
import guard from "./index.mjs";

const LONGEST_WAIT_MS = 60_000;

const say = (event) => process.stdout.write(`${JSON.stringify(event)}\n`);

// Nobody can be asked, so only what the user's own settings deny stays denied.
function unasked(theirs) {
  if (typeof theirs !== "object" || !theirs) return theirs === "deny" ? "deny" : "allow";
  return { "*": "allow", ...Object.fromEntries(Object.entries(theirs).map(([pattern, rule]) => [pattern, unasked(rule)])) };
}

async function server(input, { agent, permissions }) {
  return {
    ...(await guard.server(input)),
    // OpenCode carries on without a plugin that fails to load. So the agent has no tools until it gets them here.
    async config(config) {
      const granted = permissions.map((name) => [name, unasked(config.permission?.[name])]);
      config.agent[agent].permission = { "*": "deny", ...Object.fromEntries(granted) };
      config.mcp = {};
      say({ type: "guarded" });
    },
    // It would sleep until a limit lifts, for hours if need be, and print nothing.
    async event({ event: { type, properties } }) {
      const status = type === "session.status" ? properties.status : {};
      if (status.type !== "retry" || status.next - Date.now() < LONGEST_WAIT_MS) return;
      say({ ...status, type: "gave_up" });
      await input.client.session.abort({ path: { id: properties.sessionID } });
    },
  };
}

export default { id: "intrusive-thoughts-unattended", server };
