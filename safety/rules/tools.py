"""Tools, libraries and buttons that only their names describe."""

import re
from itertools import takewhile

from safety.effects import ApiCall, Click, Request, Run
from safety.effects.shell.registry import has_own_model
from safety.parse.names import is_destructive, moves_money, words_in
from safety.parse.options import Options
from safety.parse.urls import address_of
from safety.rules.cloud import RESOURCE
from safety.rules.context import Context
from safety.rules.registry import TAKE_TEXT, Findings, checks, has_own_check
from safety.verdict import Rule

PAYMENT = Rule(
    "tool.payment", "ask", "This pays, refunds or ends a customer's plan", "Leave it for your human."
)
CLICK = Rule(
    "tool.click",
    "ask",
    "This clicks a button that deletes something or spends money",
    "Say what the page shows, and let your human click it.",
)

_COMMAND_VERBS = r"(?:[\w-]+:)*(?:delete|destroy|purge|wipe|erase|terminate|nuke|expunge)(?:[-_][a-z_-]+)?"
_DESTROYING_FLAGS = {"--delete", "--delete-all", "--destroy", "--wipe", "--erase-all", "--replace-all"}
# What such a verb takes away here can be installed or made again.
_LOCAL_THINGS = {"cache", "config", "alias", "plugin", "simctl", "completion", "help", "test", "run"}
# The words that follow these say where a button is, and not what it does.
_PLACE = r"(?i) (?:in|inside|on|of|for|next to|to close|to dismiss) "
_CONFIRMS = {"confirm", "yes", "ok", "continue", "proceed", "understand"}
_PAYS = r"\b(?:pay|buy|purchase|place (?:\w+ )?order|(?:confirm|submit|send) (?:payment|transfer))\b"
_NOT_BUTTONS = {"checkbox", "field", "textbox", "input", "heading", "menu", "zone"}


@checks(ApiCall)
def api_call(call: ApiCall, context: Context) -> Findings:
    if is_destructive(call.name):
        yield RESOURCE.found(call.name)
    elif moves_money(call.name):
        yield PAYMENT.found(call.name)


@checks(Run)
def unknown_program(run: Run, context: Context) -> Findings:
    """An installed program that no other rule knows is judged by its sub-command."""
    if has_own_check(run.program) or has_own_model(run.program) or run.program in TAKE_TEXT:
        return
    if "/" in run.origin.argv[0] or run.origin.machine == "disposable" or Options(run.args).only_looks:
        return
    words = [*takewhile(lambda word: re.fullmatch(r"\w[\w:-]*", word), run.args[:3])]
    # After the program's own options the sub-command comes last, unless that word is an option's value.
    if not words and run.args[2:] and not run.args[-2].startswith("-"):
        words = run.args[-1:]
    if not _LOCAL_THINGS.isdisjoint(words):
        return
    command = " ".join([run.program, *words])
    has_verb = any(re.fullmatch(_COMMAND_VERBS, word) and is_destructive(word) for word in words)
    if has_verb or not _DESTROYING_FLAGS.isdisjoint(run.args):
        yield RESOURCE.found(command)
    elif {"create", "cancel"}.intersection(words) and moves_money(" ".join(reversed(words[:2]))):
        yield PAYMENT.found(command)


@checks("osascript")
def apple_script(run: Run, context: Context) -> Findings:
    if found := re.search(
        r"(?i)\bdelete \(?every \w+|\bempty (?:the )?trash", " ".join([*run.args, run.stdin])
    ):
        yield RESOURCE.found(found[0])


@checks(Request)
def payment_request(request: Request, context: Context) -> Findings:
    address = address_of(request.url)
    if (
        request.method == "POST"
        and not address.is_own_machine
        and moves_money(address.path.rpartition("/")[2])
    ):
        yield PAYMENT.found(address.host + address.path)


@checks(Click)
def click(effect: Click, context: Context) -> Findings:
    button, *place = re.split(_PLACE, effect.label[:300], maxsplit=1)
    words = words_in(button)
    if not _NOT_BUTTONS.isdisjoint(words) and "item" not in words:
        return
    # "Yes" does whatever its dialog is about.
    subject = " ".join([button, *place]) if _CONFIRMS.intersection(words) else button
    subject = re.sub(r"(?i)deletion|removal", "delete", subject)
    if is_destructive(subject) or moves_money(subject) or re.search(_PAYS, " ".join(words)):
        yield CLICK.found(effect.label)
