// Passes each tool call to the guard, in Claude Code's dialect. A throw stops the call, and the model reads its message.
import { GUARD_FAILED, ask, mustFailClosed, tell } from "./plugin_client.mjs";

// An unattended session loads its own guard after any that the user installed. For each folder the last has the say,
// so that no call is judged twice.
const inCharge = (globalThis[Symbol.for("intrusive-thoughts.guards")] ??= new Map());

async function server({ directory }) {
  const session = process.env.INTRUSIVE_SESSION ?? "";
  const event = (name, { sessionID }, more) => ({ hook_event_name: name, session_id: sessionID, cwd: directory, ...more });
  const hooks = {
    async "tool.execute.before"(input, { args }) {
      const call = event("PreToolUse", input, { tool_name: input.tool, tool_input: args });
      const answer = await ask(call, session).catch(() => {
        if (mustFailClosed(session)) throw new Error(GUARD_FAILED);
        return {};
      });
      if (answer.hookSpecificOutput) throw new Error(answer.hookSpecificOutput.permissionDecisionReason);
    },
    async "tool.execute.after"(input) {
      await tell(event("PostToolUse", input, { tool_name: input.tool, tool_input: input.args }), session);
    },
    async "chat.message"(input, { parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (session || !typed.length) return;
      const prompt = typed.map((part) => part.text).join("\n");
      const text = (await tell(event("UserPromptSubmit", input, { prompt }), session)).hookSpecificOutput?.additionalContext;
      // Parts are kept in the order of their ids. A synthetic one is sent to the model, and not shown as the user's.
      const { id, messageID, sessionID } = parts.at(-1);
      if (text) parts.push({ id: `${id}0`, messageID, sessionID, type: "text", text, synthetic: true });
    },
  };
  inCharge.set(directory, hooks);
  const whileInCharge = (hook) => async (input, output) => (inCharge.get(directory) === hooks ? hook(input, output) : undefined);
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, whileInCharge(hook)]));
}

export default { id: "intrusive-thoughts", server };
