// Loads an installed plugin as its host would: node plugin_caller.mjs PATH_TO_INDEX_MJS
// Each line of stdin is a shell command to show it, as JSON, and is never run. Each is answered with a line.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const plugin = (await import(pathToFileURL(process.argv[2]))).default;
const cwd = process.cwd();

function asOpenClaw() {
  const hooks = {};
  plugin.register({ on: (name, hook) => (hooks[name] = hook), runtime: { agent: { resolveAgentWorkspaceDir: () => cwd } } });
  const ctx = { sessionId: "s1", sessionKey: `agent:main:${process.env.INTRUSIVE_SESSION ? "intrusive-session-1" : "main"}` };
  return async (command) => (await hooks.before_tool_call({ toolName: "exec", params: { command } }, ctx))?.blockReason;
}

async function asOpenCode() {
  const before = (await plugin.server({ directory: cwd }))["tool.execute.before"];
  return (command) => before({ tool: "bash", sessionID: "s1" }, { args: { command } }).catch((error) => error.message);
}

const refusalOf = plugin.register ? asOpenClaw() : await asOpenCode();
for await (const line of createInterface({ input: process.stdin })) {
  const started = performance.now();
  const refusal = (await refusalOf(JSON.parse(line))) ?? "";
  console.log(JSON.stringify({ refusal, milliseconds: performance.now() - started }));
}
