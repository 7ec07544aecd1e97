"""Runs one admitted session: prepare its place, start the agent under guard, gather the work and check it."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from mind.life import Life
from mind.limits import pausing, trust
from mind.memory import context
from mind.reports import alarms
from mind.session.choosing import context_of
from mind.session.incongruity import doubt_about
from mind.session.outcomes import Evidence, hit_rate_limit, observe
from mind.session.prompt import compose, thought_of
from mind.session.recovery import finish, gather_work, session_mark
from mind.work import workspaces
from storage.errors import IntrusiveError
from storage.guard import mandates
from storage.home import HOME_VARIABLE, SESSION_VARIABLE
from storage.pause import read_pause
from storage.secrets.masking import masked_end
from storage.tables import decisions
from storage.tables.sessions import SESSIONS, Session, Status
from world.environments import without_our_credentials, without_secrets
from world.git import identity
from world.hosts import host_named
from world.hosts.contract import APPROVED_CALL, Assignment, Report
from world.processes import Finished, run_to_end
from world.workspaces.worktree import Worktree

MAX_SUMMARY_CHARACTERS = 8000
MAX_CHECK_CHARACTERS = 4000
# A laptop may sleep in mid-session, and the timeout does not count that time.
MANDATE_SLACK_SECONDS = 12 * 3600


class Run:
    """A simulation replaces `run_agent` and `check`."""

    def __init__(self, life: Life, session: Session) -> None:
        self.life, self.session = life, session
        self.diff: str | None = None

    def perform(self) -> Session:
        """Runs the agent, once. Whatever happens, the session is closed."""
        life, session = self.life, self.session
        status: Status = "interrupted"
        session.reason, session.cost_usd = "it was stopped before the agent finished", 0.0
        try:
            status = self._to_end()
        except (IntrusiveError, OSError) as error:
            status, session.reason = "interrupted" if read_pause(life.home).reason else "failed", str(error)
        finally:
            finish(life, session, status, self.diff)
        return session

    def _to_end(self) -> Status:
        life, session = self.life, self.session
        workspaces.assign(life, session)
        self.workspace = workspaces.of(life, session)
        if self.workspace.open():
            self._set_up()
        before = self.workspace.diff()
        finished, report = self.run_agent()
        self.diff = gather_work(life, session)
        evidence = self._evidence(finished, report, changed=self.diff not in ("", before))
        status, session.reason = observe(evidence)
        if status == "nothing" and session.warnings:
            session.reason += f" that counts; the diff {session.warnings[0]}"
        session.tags += [pausing.RATE_LIMITED] * hit_rate_limit(evidence)
        return self.check(status) if self.diff and finished.ending != "stopped" else status

    def _run(
        self, argv: Sequence[str], env: Mapping[str, str], timeout_seconds: int, stdin: str = ""
    ) -> Finished:
        return run_to_end(
            argv,
            mark=session_mark(self.life, self.session),
            cwd=self.workspace.working_folder,
            env={**env, HOME_VARIABLE: self.life.home.root, SESSION_VARIABLE: str(self.session.id)},
            stdin=stdin,
            timeout_seconds=timeout_seconds,
            should_stop=lambda: bool(read_pause(self.life.home).reason),
        )

    def _run_line(self, line: str, env: Mapping[str, str]) -> Finished:
        return self._run(["/bin/sh", "-c", f"exec 2>&1\n{line}"], env, self.life.config.work.timeout_seconds)

    def _set_up(self) -> None:
        if line := self.life.config.work.line_for(self.session.project, "setup"):
            env = without_our_credentials() | {"INTRUSIVE_PROJECT": self.session.project or ""}
            finished = self._run_line(line, env)
            if finished.ending != "exited" or finished.exit_code != 0:
                ending = f"exit {finished.exit_code}" if finished.ending == "exited" else finished.ending
                raise IntrusiveError(
                    f"work.setup did not succeed ({ending}): {masked_end(finished.stdout, 500)}"
                )

    def _assignment(self) -> Assignment:
        """Also gives the guard its mandate."""
        life, session, workspace = self.life, self.session, self.workspace
        task = thought_of(life, session).prompt
        related = context.related_memories(life, session, task)
        with life.database.lease() as db:
            remembered = context.for_session(life, db, session, related)
            gates = trust.gates(life, db, str(session.mood))
            earlier, request = context_of(db, session)
        if request and not request.fingerprint:
            gates |= dict.fromkeys(request.permissions, "act")
        granted = trust.in_force(gates)
        notes = [*remembered, alarms.nudge(life), doubt_about(life, session, task)]
        prompt = compose(life, session, granted, earlier, request, notes)
        approved_call = request.fingerprint if request else ""
        if request and approved_call:
            granted |= {*request.permissions, APPROVED_CALL}
        git_folder = workspace.shared_git_folder if isinstance(workspace, Worktree) else None
        kept = [*life.config.work.projects, *filter(None, [session.project, git_folder])]
        expires_at = time.time() + life.config.agent.timeout_seconds + MANDATE_SLACK_SECONDS
        mandate = mandates.Mandate(session.id, workspace.folder, session.branch, kept, gates, expires_at)
        mandates.issue(life.home, mandate, approved_call)
        return Assignment(
            prompt=prompt,
            folder=workspace.working_folder,
            agent=life.config.agent,
            home=life.home,
            session=session.id,
            cap_usd=session.cap_usd or 0,
            granted=frozenset(granted),
            git_folder=git_folder,
        )

    def run_agent(self) -> tuple[Finished, Report]:
        life, session, host = self.life, self.session, host_named(self.session.host).driver
        assert host
        launch = host.launch(assignment := self._assignment())
        self.workspace.begin()
        session.guarded = False if session.host == "command" else None
        session.cost_usd = None  # From here on it costs money, whether or not we learn how much.
        self._save()
        env = without_our_credentials() | identity(life.config.agent.name) | launch.env
        litter = [
            path for name in launch.litter if not (path := Path(self.workspace.working_folder, name)).exists()
        ]
        finished = self._run(launch.argv, env, life.config.agent.timeout_seconds, launch.stdin)
        mandates.withdraw(life.home, session.id)
        for path in litter:
            if path.is_file() and path.stat().st_size == 0:
                path.unlink()
        report = host.read_report(assignment, finished.stdout)
        session.summary = masked_end(report.message, MAX_SUMMARY_CHARACTERS)
        session.duration_seconds, session.cost_usd = finished.seconds, report.cost_usd
        session.input_tokens, session.output_tokens = report.input_tokens, report.output_tokens
        self._save()
        return finished, report

    def _save(self) -> None:
        with self.life.database.lease() as db:
            SESSIONS.save(db, self.session)

    def _evidence(self, finished: Finished, report: Report, changed: bool) -> Evidence:
        session = self.session
        decisions.load_spool(self.life.database)
        with self.life.database.lease() as db:
            calls, (_, request) = decisions.of_session(db, session.id), context_of(db, session)
        calls = [call for call in calls if call.tool != "prompt"]
        if calls or report.used_tools or session.host == "command":
            session.guarded = bool(calls)
        approved_call = request.fingerprint if request else ""
        did_approved_call = any(
            call.fingerprint == approved_call != "" and call.verdict == "pass" for call in calls
        )
        produces = "change" if approved_call else thought_of(self.life, session).produces
        return Evidence(
            finished, report, produces, changed or did_approved_call, sum(call.enforced for call in calls)
        )

    def check(self, status: Status) -> Status:
        session = self.session
        if not (line := self.life.config.work.line_for(session.project, "check")):
            return status
        finished = self._run_line(line, without_secrets())
        if rewritten := self.workspace.disregard_changes():
            session.warnings.append(f"lacks what the check itself changed in {', '.join(rewritten[:5])}")
        if finished.ending == "stopped":
            raise IntrusiveError("the check was ended by `pause`")
        session.check_output = masked_end(finished.stdout, MAX_CHECK_CHARACTERS)
        passed = finished.ending == "exited" and finished.exit_code == 0
        session.check_result = (
            "passed" if passed else "timed-out" if finished.ending == "timed-out" else "failed"
        )
        if passed or status != "done":
            return status
        session.reason = (
            "the check timed out"
            if finished.ending == "timed-out"
            else f"the check failed (exit {finished.exit_code})"
        )
        return "failed"
