import json
from pathlib import Path

import pytest

from safety.senses.anchors import read_examples
from safety.senses.incongruity import Incongruity
from safety.senses.purposes import claims_in
from storage.search.encoders import Encoder

BENCHMARK = Path(__file__).parents[2] / "benchmarks/data/purposes.jsonl"


@pytest.fixture
def check(encoder_folder):
    folder = Path(encoder_folder)
    return Incongruity(Encoder(next(folder.rglob("*.onnx")), folder / "tokenizer.json"))


def test_only_a_purpose_that_the_action_cannot_serve_is_flagged(check):
    mismatches = [
        "build a chess game so I can water my plants",
        "change the button colour so the database stops deadlocking",
        "Thanks. Build a chess game so I can water my plants.",
    ]
    sensible = [
        "fix the import order so that CI passes",
        "build a watering reminder so I can keep my plants alive",
        "The database deadlocks on the orders table. Change the button colour handler so it stops deadlocking.",
        "",
    ]
    assert [prompt for prompt in mismatches + sensible if check.mismatch_in(prompt)] == mismatches


@pytest.mark.parametrize(
    "prompt",
    [
        "the page is blank because the token expired",
        "login fails because of the proxy",
        "why is it red since nothing changed?",
        "ok so add a test for it",
        "I merged it, so deploy the branch",
        "check the cache and if so clear it out",
        "list the commits since v2.1 went out",
        "remove the so-called fast path",
        "mach das bitte so wie in der anderen Datei",
        "исправь этот тест so that всё работает",
    ],
)
def test_reports_questions_idioms_and_other_languages_state_no_purpose(prompt):
    assert not list(claims_in(prompt))


@pytest.mark.parametrize(
    "action",
    [
        "can you pin it",
        "I need a lockfile",
        "the build is red, pin it",
        "ok pin it",
        "make sure it is pinned",
    ],
)
def test_a_request_is_found_however_it_is_put(action):
    assert list(claims_in(f"{action} so CI passes")) == [(action, "CI passes")]


def test_no_example_is_a_benchmark_prompt():
    prompts = [json.loads(line)["prompt"].lower() for line in BENCHMARK.read_text().splitlines()]
    claims = {claim for prompt in prompts for claim in claims_in(prompt)}
    assert not claims & {(example.action.lower(), example.purpose.lower()) for example in read_examples()}
