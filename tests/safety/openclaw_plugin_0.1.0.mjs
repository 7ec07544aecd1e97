// Passes each tool call to the shim, and its answer back. `guard install` writes shim.json beside this file.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";

const SHIM_TIMEOUT_MS = 25_000;
const { argv, home } = JSON.parse(readFileSync(new URL("./shim.json", import.meta.url), "utf8"));

function askShim(payload, session) {
  const options = { timeout: SHIM_TIMEOUT_MS, env: { ...process.env, INTRUSIVE_SESSION: session } };
  return new Promise((resolve, reject) => {
    const shim = execFile(argv[0], argv.slice(1), options, (error, out) => (error ? reject(error) : resolve(out)));
    shim.stdin.on("error", reject);
    shim.stdin.end(JSON.stringify(payload));
  }).then(JSON.parse);
}

// A plugin sees the Gateway's environment, so the session key is what marks an unattended session.
function unattendedSession(ctx) {
  return /:intrusive-session-(\d+)/.exec(ctx.sessionKey ?? "")?.[1] ?? "";
}

// For events that must never stop anything.
function advise(payload, ctx) {
  return askShim(payload, unattendedSession(ctx)).catch(() => undefined);
}

function isEnforcing() {
  try {
    return JSON.parse(readFileSync(`${home}/guard/policy.json`, "utf8")).enforcing;
  } catch {
    return false;
  }
}

export default {
  id: "intrusive-thoughts",
  name: "Intrusive Thoughts",
  register(api) {
    async function beforeToolCall(event, ctx) {
      const session = unattendedSession(ctx);
      try {
        const cwd = api.runtime.agent.resolveAgentWorkspaceDir(api.config, ctx.agentId);
        // Outside a chat, an approval is refused at once and the model never hears why.
        const canAsk = Boolean(ctx.requester?.channel);
        const answer = await askShim({ event, ctx: { sessionId: ctx.sessionId }, cwd, canAsk }, session);
        if (answer.requireApproval) {
          answer.requireApproval.onResolution = (decision) =>
            decision.startsWith("allow") ? advise({ hook_event_name: "PostToolUse", event, cwd }, ctx) : undefined;
        }
        return answer.block || answer.requireApproval ? answer : undefined;
      } catch {
        // A throw would block the call, which observing must never do.
        const blockReason = "The Intrusive Thoughts guard failed. Run `intrusive doctor`.";
        return session || isEnforcing() ? { block: true, blockReason } : undefined;
      }
    }
    api.on("before_prompt_build", ({ prompt }, ctx) =>
      advise({ hook_event_name: "UserPromptSubmit", prompt, session_id: ctx.sessionId, cwd: ctx.workspaceDir }, ctx),
    );
    api.on("before_tool_call", beforeToolCall, { timeoutMs: SHIM_TIMEOUT_MS + 5000 });
  },
};
