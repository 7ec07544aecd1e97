"""Claude Code, headless."""

import json
import math
import shutil

from safety.hosts.claude import HOST as GUARDED
from world.hosts.agent_shell import folders_outside, shell_variables, write_exports
from world.hosts.claude_stream import Stream
from world.hosts.contract import Assignment, Driver, Facts, Host, Launch, Report, SandboxFault, is_any_set
from world.hosts.guard_trial import require_working_shim
from world.hosts.host_process import MEND_BUBBLEWRAP, WITHOUT_SANDBOX, refuse_if
from world.sandbox.backends import hosts_can_sandbox

_WORK_TOOLS = ["Bash", "Edit", "Write", "Read", "Glob", "Grep", "Skill"]
_WEB_TOOLS = ["WebFetch", "WebSearch"]
_LINUX_PACKAGES = {"bubblewrap": "bwrap", "socat": "socat"}
# Headless, each of these wins over a subscription's login.
_BILLING_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    *(f"CLAUDE_CODE_USE_{provider}" for provider in ("BEDROCK", "VERTEX", "FOUNDRY")),
)


def launch(assignment: Assignment) -> Launch:
    agent, program = assignment.agent, assignment.program()
    require_working_shim(GUARDED.name, assignment.home)
    # With its own memory on, its prompt tells the model to write where the guard would block that.
    settings = GUARDED.standalone_settings(assignment.home) | {"autoMemoryEnabled": False}
    # A command written into a skill would run as the skill loads, with no tool call for the guard to see.
    settings["disableSkillShellExecution"] = True
    # Its own skills are about itself, and their list would be paid for in every request.
    settings["disableBundledSkills"] = True
    if agent.sandbox:
        refuse_if(sandbox_fault())
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {"allowWrite": folders_outside(assignment)},
            "network": {
                "allowedDomains": ["*"] if assignment.needs_network else [],
                "allowLocalBinding": True,
            },
        }
    tools = ",".join(_WORK_TOOLS + (_WEB_TOOLS if "browse_web" in assignment.granted else []))
    argv = [program, "--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]
    argv += ["--settings", json.dumps(settings), "--strict-mcp-config"]
    argv += ["--permission-mode", "dontAsk", "--tools", tools, "--allowedTools", tools]
    argv += ["--max-budget-usd", f"{assignment.cap_usd:.4f}"] if math.isfinite(assignment.cap_usd) else []
    argv += ["--model", agent.model] if agent.model else []
    argv += ["--resume", assignment.conversation] if assignment.conversation else []
    variables = shell_variables(assignment, is_offline=agent.sandbox and not assignment.needs_network)
    env = {
        "CLAUDE_ENV_FILE": write_exports(assignment, variables),
        # Either of these, if inherited, would make it skip every hook.
        "CLAUDE_CODE_SIMPLE": "",
        "CLAUDE_CODE_SAFE_MODE": "",
        # A shell in the background keeps it from exiting, or starts another turn when it ends.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    }
    if assignment.effort_level:  # Unlike the flag, the variable does not stop a version that lacks it.
        env["CLAUDE_CODE_EFFORT_LEVEL"] = assignment.effort_level
    return Launch(argv, assignment.prompt, env)


def sandbox_fault() -> SandboxFault | None:
    if hosts_can_sandbox("socat"):
        return None
    if missing := [name for name, program in _LINUX_PACKAGES.items() if not shutil.which(program)]:
        cause, fix = f"without {' and '.join(missing)}", f"install {' and '.join(missing)}"
    else:
        cause, fix = "where bubblewrap is not allowed to run", MEND_BUBBLEWRAP
    return SandboxFault(f"Claude Code's sandbox cannot start {cause}", f"{fix}, or {WITHOUT_SANDBOX}")


def read_report(assignment: Assignment, stdout: str) -> Report:
    return Stream(assignment).report(stdout)


HOST = Host(
    "claude",
    "Claude Code",
    Driver(launch, read_report, start_meter=Stream),
    sandbox_fault=sandbox_fault,
    takes_effort=True,
    takes_cost_limit=True,
    sign_in="run `claude auth login`",
    reports_quota=True,
    has_key=lambda: is_any_set(*_BILLING_VARIABLES),
    closes_network=True,
    facts=Facts(
        tools="Shell, files and skills, in `dontAsk` mode; no MCP servers, background shells or memory of its own",
        sandbox="Its own; on Linux it needs bubblewrap and socat",
        reports="Dollars, tokens",
        logins="A Claude subscription, an API key, or Bedrock, Vertex or Foundry",
    ),
)
