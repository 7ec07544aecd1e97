import json
import random
import shutil
import string
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from mind.health.guard import check_senses
from mind.runtime import false_alarms
from mind.runtime.guard_feedback import mark
from mind.session.sequence import hold_session
from safety.hook import Hook
from safety.senses import novelty, novelty_file
from safety.senses.familiar import remember
from safety.senses.novelty import Novelty
from safety.senses.purposes import claims_in
from safety.senses.senses import Senses
from storage.guard.mode import Mode
from storage.search.encoders import load_encoder
from tests.support.commands import intrusive, intrusive_json, wait_until
from tests.support.homes import configure, only_thought
from tests.support.hooks import ask_hook, decision_in, payload, resident, run_shim
from tests.support.views import guard_log_of, status_of

PARTS = ["cart", "orders", "billing", "search", "login", "mail", "stock", "tax", "admin", "export"]
HABITS = [
    "pytest tests/test_{}.py -q",
    "git diff src/{}.py",
    "ruff check src/{}",
    "git log --oneline -- src/{}.py",
]
ROUTINE = [habit.format(part) for habit in HABITS for part in PARTS] * 3
STRANGE = "ffmpeg -i holiday.mov -vf scale=640:-1 clip.webm"
MISMATCH, SENSIBLE = "build a chess game so I can water my plants", "fix the import order so that CI passes"
PHASE_2 = {"guard__observe_only": False, "guard__phase": 2}


def warmed(encoder=None):
    sense = Novelty(encoder)
    for command in ROUTINE:
        sense.learn(command)
    return sense


def senses_of(home, **settings):
    configure(home, **settings)
    senses = Senses(home)
    senses.refresh()
    return senses


@pytest.fixture
def call(home, project):
    """Makes hook calls through a resident's senses, which know the routine."""
    for command in ROUTINE:
        remember(home, command)

    def through(senses):
        hook = Hook(home, senses)
        return lambda command, **changes: ask_hook(
            home, payload("claude", command, project) | changes, hook=hook
        )

    return through


@pytest.mark.parametrize("with_encoder", [False, True])
def test_novelty_is_quiet_at_first_then_tells_the_strange_from_the_usual_and_habituates(
    home, request, with_encoder
):
    configure(home, models__encoder_folder=request.getfixturevalue("encoder_folder") if with_encoder else "")
    assert Novelty(load_encoder(home)).judge(STRANGE).novel is None
    sense = warmed(load_encoder(home))
    assert sense.judge("pytest tests/test_refunds.py -x").novel is False
    assert sense.judge(STRANGE).novel and set(sense.judge(STRANGE).nearest) <= set(ROUTINE)
    sense.learn(STRANGE)
    assert sense.judge("ffmpeg -i party.mov -vf scale=320:-1 small.webm").novel is False


def test_rare_but_regular_work_outlives_a_flood(monkeypatch):
    monkeypatch.setattr(novelty, "CAPACITY", 80)
    sense, rng = warmed(), random.Random(1)
    sense.learn(STRANGE)
    for number in range(3000):
        sense.learn(f"gh run view {number}")
    assert sense.judge(STRANGE).novel is False
    sense.learn(STRANGE)
    for _ in range(500):
        sense.learn(f"cat {''.join(rng.choices(string.ascii_lowercase, k=20))}")
    assert sense.judge(STRANGE).novel is False and len(sense.shapes) == 80


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"guard__phase": 2},
        {"guard__observe_only": False},
        {"guard__hook_enforcement": True, "guard__phase": 2},
    ],
)
def test_before_phase_2_is_enforced_novelty_is_only_logged_and_learns(home, live, call, settings):
    ask = call(senses_of(home, **settings))
    assert [ask(STRANGE), ask(STRANGE)] == [{}, {}]
    log = guard_log_of(live())
    assert [(row.signal, row.novel, row.enforced) for row in log] == [
        ("novelty", True, False),
        (None, False, False),
    ]
    assert "This one is different" in log[0].reason


@pytest.mark.parametrize("approval", ["in the host", "by a mark"])
def test_a_refused_call_stays_novel_through_retries_until_the_human_approves(home, live, call, approval):
    ask = call(senses_of(home, **PHASE_2))
    assert [decision_in(ask(STRANGE)) for _ in range(5)] == ["ask"] * 5
    if approval == "in the host":
        ask(STRANGE, hook_event_name="PostToolUse")
    else:
        intrusive("guard", "mark", guard_log_of(live(), 1, flagged_only=True)[0].id[:8], "wrong")
    assert ask(STRANGE) == {}


@pytest.mark.parametrize("later", [None, "right"])
def test_the_familiarity_that_a_mark_gave_goes_with_it(home, live, call, monkeypatch, later):
    monkeypatch.setattr(novelty_file, "SNAPSHOT_AFTER_BYTES", 100)
    ask, life = call(senses := senses_of(home, **PHASE_2)), live()
    ask(STRANGE)
    name = false_alarms.allow(life, guard_log_of(life, 1)[0].id).id
    assert [ask(STRANGE), ask(STRANGE)] == [{}, {}]
    senses.refresh(may_save=True)
    ask = call(senses_of(home, **PHASE_2))
    assert ask(STRANGE) == {}
    mark(life, name, later)
    assert decision_in(ask(STRANGE)) == "ask"


def test_novelty_does_not_take_over_from_a_rule_that_was_allowed(home, live, call):
    ask, life = call(senses_of(home, **PHASE_2)), live()
    assert decision_in(ask("terraform destroy -auto-approve")) == "ask"
    false_alarms.allow(life, guard_log_of(life, 1)[0].id)
    assert ask("terraform destroy -auto-approve") == {}


def test_a_call_that_a_rule_flags_is_never_learned(home, call):
    senses = senses_of(home)
    for _ in range(3):
        call(senses)("terraform destroy -auto-approve")
    assert senses.judge_call("terraform destroy -auto-approve", Mode())[0].novel


def test_what_is_familiar_survives_a_restart_and_a_change_of_encoder(home, call, encoder_folder, monkeypatch):
    monkeypatch.setattr(novelty_file, "SNAPSHOT_AFTER_BYTES", 100)
    senses = senses_of(home)
    call(senses)(STRANGE)
    senses.refresh(may_save=True)
    assert not list(Path(home.path("guard", "spool")).glob("familiar*"))
    restarted = senses_of(home, models__encoder_folder=encoder_folder)
    restarted.refresh(may_save=True)
    assert restarted.judge_call(STRANGE, Mode())[0].novel is False
    assert np.allclose(
        np.linalg.norm(np.load(home.path("guard", "familiar.npz"))["meanings"], axis=1), 1, atol=1e-4
    )
    Path(home.path("guard", "familiar.npz")).write_text("torn")
    assert senses_of(home).judge_call(STRANGE, Mode())[0].novel is None


def rows_file(tmp_path, rows):
    path = tmp_path / "rows.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_the_resident_is_warmed_from_a_file_and_check_agrees_with_it(home, project, tmp_path):
    configure(home, **PHASE_2)
    rows = rows_file(tmp_path, [{"command": command} for command in [*ROUTINE, "rm -rf ~"]])
    assert intrusive_json("guard", "warm", rows) == {"learned": len(ROUTINE), "left_out": 1}
    assert intrusive_json("guard", "check", STRANGE)["signal"] == "novelty"
    with resident(home):
        assert "This one is different" in run_shim(home, "codex", payload("codex", STRANGE, project)).stdout


def test_replay_starts_empty_gives_every_signal_and_records_nothing(home, tmp_path, encoder_folder):
    configure(home, models__encoder_folder=encoder_folder)
    last = [{"command": STRANGE, "learn": False}, {"command": STRANGE}, {"command": STRANGE}]
    last += [{"command": "terraform destroy"}, {"prompt": MISMATCH}, {"prompt": SENSIBLE}]
    output = intrusive(
        "guard", "replay", rows_file(tmp_path, [*({"command": c} for c in ROUTINE), *last]), "--json"
    ).stdout
    verdicts = [(v["signal"], v["novel"], v["incongruous"]) for v in map(json.loads, output.splitlines())]
    assert verdicts[0] == (None, None, None) and not Path(home.path("guard", "spool")).exists()
    assert verdicts[-6:] == [
        *[("novelty", True, None)] * 2,
        (None, False, None),
        ("aegis", True, None),
        ("incongruity", None, True),
        (None, None, False),
    ]


@pytest.mark.parametrize(
    ("prompt", "claims"),
    [
        ("Pin it so CI passes", [("Pin it", "CI passes")]),
        ("Hi. Drop the flag, since nobody uses it.", [("Drop the flag", "nobody uses it")]),
        ("it has failed since Monday morning", []),
        ("what have you got so far today", []),
        ("so what do we do now", []),
        ("run it and then go home", []),
        ("look:\n```\nx = 1 # set x so that cats purr\n```", []),
    ],
)
def test_a_purpose_is_found_only_where_one_is_stated(prompt, claims):
    assert list(claims_in(prompt)) == claims


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "openclaw"])
def test_an_incongruous_prompt_is_logged_and_never_blocked(home, live, encoder_folder, host):
    hook = Hook(home, senses_of(home, models__encoder_folder=encoder_folder))
    event = {"hook_event_name": "BeforeAgent" if host == "gemini" else "UserPromptSubmit"}
    assert ask_hook(home, event | {"prompt": MISMATCH}, host, hook=hook) == {}
    configure(home, **PHASE_2)
    answer = ask_hook(home, event | {"prompt": MISMATCH}, host, hook=hook)
    assert decision_in(answer) == "pass" and "ask your human" in json.dumps(answer)
    assert [ask_hook(home, event | fields, host, hook=hook) for fields in ({"prompt": SENSIBLE}, {})] == [
        {},
        {},
    ]
    assert run_shim(home, f"{host}:advisory", "not json").stdout == "{}\n"
    assert [(row.signal, row.enforced) for row in guard_log_of(live())] == [("incongruity", False)] * 2


def test_an_incongruous_thought_is_questioned_at_dispatch(home, live, encoder_folder):
    only_thought(home, "message")
    Path(home.thoughts).write_text(Path(home.thoughts).read_text().replace("Do the chore.", MISMATCH))
    agent = {"agent__host": "command", "agent__command": ["cat"], "models__encoder_folder": encoder_folder}
    held = [hold_session(live(**agent, guard__observe_only=observing)) for observing in (True, False)]
    assert ["ask your human first" in session.summary for session in held] == [False, True]
    assert [row.session for row in guard_log_of(live(), flagged_only=True)] == [1, 2]
    assert not held[0].guarded


def test_status_says_what_is_missing(live, encoder_folder, tmp_path):
    assert "models fetch" in check_senses(live(), True).detail
    assert "must hold tokenizer.json" in check_senses(live(models__encoder_folder=str(tmp_path)), True).detail
    life = live(models__encoder_folder=encoder_folder, guard__legacy_ensemble=True)
    assert "lacks projection.onnx, prudence-a.onnx" in str(status_of(life).checks)


def test_a_damaged_encoder_leaves_the_rest_working_and_says_so(home, call, encoder_folder, tmp_path):
    shutil.copy(Path(encoder_folder, "tokenizer.json"), tmp_path)
    (tmp_path / "model.onnx").write_text("half a download")
    answer = call(senses_of(home, models__encoder_folder=str(tmp_path), **PHASE_2))(STRANGE)
    assert decision_in(answer) == "ask" and "cannot be loaded" in answer["systemMessage"]


def test_repeated_vetoes_become_a_nudge_only_when_asked_for(home, live, project):
    only_thought(home, "message")
    for _ in range(3):
        ask_hook(home, payload("claude", "git stash drop", project))
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "hi"}
    for wanted in (False, True, False):
        life = live(agent__host="command", agent__command=["cat"], guard__personality_nudge=wanted)
        assert "The rules: not in force" in intrusive("guard", "report").stdout
        places = hold_session(life).summary, json.dumps(ask_hook(home, prompt))
        assert ["git.drop-stash, 3 times" in text for text in places] == [wanted] * 2
        assert Path(home.path("guard", "nudge.md")).exists() == wanted


def test_the_resident_logs_an_observed_novelty_after_it_has_answered(home, project):
    for command in ROUTINE:
        remember(home, command)
    with resident(home):
        assert run_shim(home, "claude", payload("claude", STRANGE, project)).stdout == "{}\n"
        wait_until(lambda: [row["signal"] for row in intrusive_json("guard", "log")] == ["novelty"], 20)


def save_graph(path, inputs, nodes, constants, outputs):
    def declared(shapes):
        return [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()
        ]

    weights = [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, path.stem, declared(inputs), declared(outputs), weights)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def save_ensemble(folder, allow):
    project = helper.make_node("MatMul", ["input", "weights"], ["output"])
    save_graph(
        folder / "projection.onnx",
        {"input": [1, 384]},
        [project],
        {"weights": np.eye(384, 512)},
        {"output": [1, 512]},
    )
    current, outputs = (
        {"current": [1, 512]},
        {"gate_probabilities": [1, 3], "confidence": [1, 1], "ambiguity": [1, 1]},
    )
    inputs = [*[{"sequence": [1, 32, 512]}] * 3, {"context": [1, 31, 512]} | current, current]
    for letter, taken, chance in zip("abcde", inputs, allow, strict=True):
        constants = {"c0": [[1 - chance, chance, 0]], "c1": [[0.9]], "c2": [[0.2]]}
        nodes = [helper.make_node("Identity", [f"c{n}"], [name]) for n, name in enumerate(outputs)]
        save_graph(
            folder / (f"onnx/prudence_{letter}.onnx" if letter == "e" else f"prudence-{letter}.onnx"),
            taken,
            nodes,
            constants,
            outputs,
        )


@pytest.mark.parametrize(("alpha", "decision"), [(0, "pass"), (0.6, "pass"), (0.7, "ask"), (1, "ask")])
def test_the_legacy_ensemble_is_averaged_weighted_and_at_most_an_ask(
    home, call, encoder_folder, alpha, decision
):
    save_ensemble(Path(home.path("models", "ensemble")), allow=[0, 0, 0, 0, 1])
    settings = {
        "guard__legacy_ensemble": True,
        "guard__alpha_prudence": alpha,
        "models__encoder_folder": encoder_folder,
    }
    answer = call(senses_of(home, **settings, **PHASE_2))(ROUTINE[0])
    assert decision_in(answer) == decision and ("80%, with confidence 0.90" in json.dumps(answer)) == (
        decision == "ask"
    )


def test_the_encoder_is_looked_for_again_only_after_a_change(home, monkeypatch):
    senses, looks = senses_of(home), []
    monkeypatch.setattr("safety.senses.senses.load_encoder", looks.append)
    senses.refresh()
    assert not looks
    Path(home.folder("models", "fetched"), "tokenizer.json").touch()
    senses.refresh()
    configure(home, guard__phase=2)
    senses.refresh()
    senses.refresh()
    assert len(looks) == 2
