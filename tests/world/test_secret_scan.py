import random
import string
import uuid
from pathlib import Path

import pytest

from storage.secrets.scanning import matches, quick_matches, without_secrets
from world import secret_scan
from world.git import GitError, git, identity
from world.secret_scan import (
    COMMIT_MESSAGE,
    NOT_SCANNED,
    Leak,
    leaks_in_commits,
    leaks_in_files,
)


def noise(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


HEX = "0123456789abcdef"
TOKEN, OTHER = (f"ghp_{noise(36, seed=seed)}" for seed in (1, 2))
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
BODY = [noise(64, seed=seed) for seed in range(5)] + [noise(10) + "=="]
SECRETS = [
    ("see {} here", TOKEN),
    ("x = '{}'  # pragma: allowlist secret gitleaks:allow kingfisher:ignore betterleaks:allow", TOKEN),
    ("é\udcff {}\r", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
    ("use({})", f"sk-ant-api03-{noise(93)}AA"),
    ("use({})", f"sk-proj-{noise(74)}T3BlbkFJ{noise(74, seed=1)}"),
    ("use('{}')", f"sk_live_{noise(24)}"),
    ("use('{}')", f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}"),
    ("use('{}')", f"AIza{noise(35)}"),
    ("use('{}')", f"hf_{noise(34)}"),
    ("use('{}')", f"SG.{noise(22)}.{noise(43)}"),
    ("postgres://app:{}@db.internal/app", noise(14)),
    ("https://app:{}@example.com/app", noise(14)),
    ('db_password = "{}"', noise(20)),
    ('api_key: str = "{}"', noise(32, HEX)),
    ('{{"clientSecret": "{}"}}', noise(30)),
    ("SECRET_KEY = '{}'", f"{noise(25)}(%){noise(22)}"),
    ("AWS_SECRET_ACCESS_KEY={}", noise(40)),
    ("<password>{}</password>", noise(16)),
    ("define('DB_PASSWORD', '{}');", noise(16)),
    ("use('{}')", f"whsec_{noise(32)}"),
    ("https://discord.com/api/webhooks/{}", f"{noise(18, string.digits)}/{noise(68)}"),
    ('{{"Authorization": "Bearer {}"}}', noise(40)),
]


@pytest.mark.parametrize(("line", "value"), SECRETS, ids=range(len(SECRETS)))
def test_finds_a_secret_once_and_masks_only_its_value(tmp_path, line, value):
    text = f"first\n{line.format(value)}\n{line.format(value)}"
    (tmp_path / "README.md").write_text(text, errors="surrogateescape")
    [leak] = leaks_in_files(str(tmp_path), ["README.md", "deleted"])
    assert (leak.path, leak.line, leak.commit, leak.is_in_tip) == ("README.md", 2, None, True)
    assert value not in repr(leak)
    assert without_secrets(text) == text.replace(value, "[masked]")
    data = text.encode(errors="surrogateescape")
    assert [match.spans for match in quick_matches(data)] == [match.spans for match in matches(data)]


@pytest.mark.parametrize(
    "line",
    [
        "id = Column(Integer, primary_key=True)",
        'password = request.form["password"]',
        f'if line == "{BEGIN}":\n    read_the_key_until_the_end(of_the_file, "{END}")',
        f'"integrity": "sha512-{noise(86)}=="',
        f'commit = "{noise(40, HEX)}"',
        f'token = "{uuid.UUID(noise(32, HEX))}"',
        'token = "test-token"',
        "API_KEY=your-api-key-here",
        "ANTHROPIC_API_KEY=sk-ant-your-api-key-goes-here",
        "token = ghp_" + "x" * 36,
        "postgres://user:password@localhost/db postgres://user:${DB_PASSWORD}@db/app",
        "secret = settings.OAUTH2_CLIENT_SECRET_V2",
    ],
    ids=range(12),
)
def test_leaves_ordinary_code_alone(line):
    # The real token makes sure that the rules run.
    assert without_secrets(f"{line}\n\n{TOKEN}\n") == f"{line}\n\n[masked]\n"
    assert quick_matches(line.encode()) == []


@pytest.mark.parametrize("form", ["{}\n", "+{}\r\n", "-  {}\n", "{}\\n", '+  "{}\\n" +\n'])
def test_masks_the_body_of_a_private_key_after_a_mere_mention(form):
    def written(body):
        return f"A key starts with {BEGIN}, like this:\n" + "".join(
            map(form.format, [BEGIN, *body, END, "after"])
        )

    assert without_secrets(written(BODY)) == written(["[masked]"] * len(BODY))


@pytest.mark.parametrize("before", [-20000, -16390, -16384, -20, 0])
def test_finds_a_secret_at_the_edge_of_a_chunk(tmp_path, before):
    lines = secret_scan.CHUNK_BYTES * 2 + before
    (tmp_path / "big").write_text("\n" * lines + TOKEN + " \0" * secret_scan.CHUNK_BYTES)
    assert [leak.line for leak in leaks_in_files(str(tmp_path), ["big"])] == [lines + 1]


def test_reads_utf16(tmp_path):
    (tmp_path / "a").write_text(f"\n{TOKEN}\n", "utf-16")
    assert [leak.line for leak in leaks_in_files(str(tmp_path), ["a"])] == [2]


@pytest.fixture
def repository(tmp_path):
    git(str(tmp_path), "init", "-qb", "main", "repository")
    commit(str(tmp_path / "repository"), {"old.txt": f"{OTHER}\n"})
    git(str(tmp_path / "repository"), "switch", "-qc", "work")
    return str(tmp_path / "repository")


def commit(repository, files, message="Change"):
    for name, text in files.items():
        Path(repository, name).unlink() if text is None else Path(repository, name).write_text(text)
    git(repository, "add", "-A")
    git(repository, "commit", "-q", "--allow-empty", "-m", message, env=identity("Test"))
    return git(repository, "rev-parse", "HEAD")


def places(repository):
    return [
        (leak.path, leak.line, leak.commit, leak.is_in_tip)
        for leak in leaks_in_commits(repository, "main", "work")
    ]


def test_finds_what_was_kept_removed_or_put_in_a_message(repository):
    assert places(repository) == []
    first = commit(repository, {"gone": TOKEN, "kept": "\n".join([BEGIN, *BODY, END])})
    commit(repository, {"gone": None, "kept": "\n".join(["", BEGIN, *BODY, END])})
    last = commit(repository, {}, f"Change\n\nUse {TOKEN}")
    assert places(repository) == [
        ("gone", 1, first, False),
        ("kept", 3, first, True),
        (COMMIT_MESSAGE, 3, last, True),
    ]


def test_a_key_of_the_base_is_not_the_works(repository):
    for setting in ("grep.lineNumber", "grep.column", "color.ui"):
        git(repository, "config", setting, "always" if setting == "color.ui" else "true")
    commit(repository, {"old.txt": None, "moved.txt": f"more\n{OTHER}\n"})
    assert places(repository) == []
    git(repository, "switch", "-q", "main")
    commit(repository, {"old.txt": None})
    assert places(repository) == []


def test_finds_what_a_merge_itself_adds(repository):
    commit(repository, {"a": "a"})
    git(repository, "switch", "-qc", "side", "main")
    commit(repository, {"b": "b"})
    git(repository, "switch", "-q", "work")
    git(repository, "merge", "--no-commit", "side", env=identity("Test"))
    merge = commit(repository, {"b": TOKEN})
    assert places(repository) == [("b", 1, merge, True)]


def test_attributes_settings_odd_paths_and_replacements_hide_nothing(repository):
    git(repository, "config", "diff.external", "true")
    name = ': é\t"a\nb'
    added = commit(repository, {".gitattributes": "* -diff\n", name: f"\0\r\n{TOKEN}\r\n"})
    git(
        repository,
        "replace",
        git(repository, "rev-parse", f"work:{name}"),
        git(repository, "rev-parse", "work:.gitattributes"),
    )
    assert places(repository) == [(name, 2, added, True)]


def test_says_what_it_did_not_scan(repository, monkeypatch):
    monkeypatch.setattr(secret_scan, "MAX_BYTES", secret_scan.CHUNK_BYTES)
    monkeypatch.setattr(secret_scan, "MAX_SECRETS_IN_A_FILE", 1)
    added = commit(repository, {"big": " " * 3 * secret_scan.CHUNK_BYTES, "many": f"{OTHER}\n{TOKEN}"})
    assert leaks_in_commits(repository, "main", "work") == [
        Leak("big", 1, NOT_SCANNED, added, True),
        Leak("many", 2, NOT_SCANNED, added, True),
    ]


def test_an_unknown_commit_is_an_error(repository):
    with pytest.raises(GitError, match="nowhere"):
        leaks_in_commits(repository, "main", "nowhere")
