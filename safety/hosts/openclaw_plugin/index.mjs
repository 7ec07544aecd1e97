// Passes each tool call to the guard, and its answer back.
import { GUARD_FAILED, GUARD_TIMEOUT_MS, ask, mustFailClosed, tell } from "./plugin_client.mjs";

// A Gateway's environment is shared by all its conversations, so the key is what marks an unattended one. A later
// session may resume it, so the key cannot say which. No session has the id 0, and so its calls are refused.
function unattendedSession(ctx) {
  return (ctx.sessionKey ?? "").includes(":intrusive-session-") ? process.env.INTRUSIVE_SESSION || "0" : "";
}

export default {
  id: "intrusive-thoughts",
  name: "Intrusive Thoughts",
  register(api) {
    async function beforeToolCall(event, ctx) {
      const session = unattendedSession(ctx);
      try {
        const cwd = api.runtime.agent.resolveAgentWorkspaceDir(api.config, ctx.agentId);
        const call = { event, ctx: { sessionId: ctx.sessionId }, cwd };
        // Outside a chat, an approval is refused at once and the model never hears why.
        const answer = await ask({ ...call, canAsk: Boolean(ctx.requester?.channel) }, session);
        if (answer.requireApproval) {
          answer.requireApproval.onResolution = (decision) =>
            decision.startsWith("allow") ? tell({ hook_event_name: "PostToolUse", event, cwd }, session) : undefined;
        }
        return answer.block || answer.requireApproval ? answer : undefined;
      } catch {
        // A throw would block the call, which observing must never do.
        return mustFailClosed(session) ? { block: true, blockReason: GUARD_FAILED } : undefined;
      }
    }
    api.on("before_prompt_build", ({ prompt }, ctx) => {
      const event = { hook_event_name: "UserPromptSubmit", prompt, session_id: ctx.sessionId, cwd: ctx.workspaceDir };
      return tell(event, unattendedSession(ctx));
    });
    api.on("before_tool_call", beforeToolCall, { timeoutMs: GUARD_TIMEOUT_MS + 5000 });
  },
};
