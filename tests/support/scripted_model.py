"""A model on loopback that runs a list of shell commands and then says one thing, in each host's protocol."""

import json
from dataclasses import dataclass, field
from functools import partial


@dataclass
class Failure(Exception):
    """An error from the provider. As a step, it is the answer to that request and to every later one."""

    status: int
    body: dict
    headers: dict = field(default_factory=dict)


@dataclass
class Script:
    """JavaScript, in which Codex's newer models make their calls."""

    text: str


def _events(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _data(*chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)


class ScriptedModel:
    """A step is a shell command, a (tool, arguments) pair, a Script, a Failure, or None to end a run. It may
    also be a function, which is called when its turn comes and returns one of those.

    `shell` turns a command into such a pair, where the protocol's usual tool is not the host's. `headers` go with
    every answer.
    """

    def __init__(self, web, steps, final="All done.", shell=None, headers=()):
        self.web, self.steps, self.final, self.heard = web, list(steps), final, []
        self._shell, self._headers = shell, dict(headers)
        web.routes["/v1/messages"] = partial(self._answer, self._anthropic)
        web.routes["/v1/responses"] = partial(self._answer, self._responses)
        web.routes["/v1/chat/completions"] = partial(self._answer, self._chat)
        web.routes["/v1beta/models"] = partial(self._answer, self._gemini)

    def _answer(self, protocol, request):
        try:
            return *protocol(request), self._headers
        except Failure as failure:
            return failure.status, json.dumps(failure.body), failure.headers

    def _next_call(self, request, shell_tool, command_key):
        body = json.loads(request.body)
        self.heard.append(json.dumps(body, ensure_ascii=False))
        if self.steps and isinstance(self.steps[0], Failure):
            raise self.steps[0]
        # Side requests, such as for a title, offer no tools.
        if not self.steps or not (body.get("tools") or isinstance(self.steps[0], Script)):
            return None
        step = self.steps.pop(0)
        if (step := step() if callable(step) else step) is None:
            return None
        if isinstance(step, str):
            step = self._shell(step) if self._shell else (shell_tool, {command_key: step})
        if isinstance(step, Script):
            step = ("exec", step)
        return f"call_{len(self.heard)}", *step

    def _anthropic(self, request):
        if "count_tokens" in request.path:
            return 404, ""
        if call := self._next_call(request, "Bash", "command"):
            block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": self.final}
        message = {"id": f"msg_{len(self.heard)}", "type": "message", "role": "assistant", "content": []}
        message |= {
            "model": json.loads(request.body)["model"],
            "usage": {"input_tokens": 1000, "output_tokens": 0},
        }
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        return 200, _events(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 50}},
            {"type": "message_stop"},
        )

    def _responses(self, request):
        call = self._next_call(request, "exec_command", "cmd")
        if call and isinstance(call[2], Script):
            item = {"type": "custom_tool_call", "call_id": call[0], "name": call[1], "input": call[2].text}
        elif call:
            item = {
                "type": "function_call",
                "call_id": call[0],
                "name": call[1],
                "arguments": json.dumps(call[2]),
            }
        else:
            item = {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": self.final}],
            }
        usage = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}
        return 200, _events(
            {"type": "response.created", "response": {"id": "resp"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "resp", "usage": usage}},
        )

    def _chat(self, request):
        if call := self._next_call(request, "exec", "command"):
            function = {"name": call[1], "arguments": json.dumps(call[2])}
            delta = {"tool_calls": [{"index": 0, "id": call[0], "type": "function", "function": function}]}
        else:
            delta = {"content": self.final}
        usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
        last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
        first = {"index": 0, "delta": {"role": "assistant", **delta}}
        return 200, _data({"choices": [first]}, {"choices": [last], "usage": usage}) + "data: [DONE]\n\n"

    def _gemini(self, request):
        if "streamGenerateContent" not in request.path:
            return 404, ""
        call = self._next_call(request, "run_shell_command", "command")
        part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": self.final}
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": 50, "totalTokenCount": 1050}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return 200, _data({"candidates": [candidate], "usageMetadata": usage})
