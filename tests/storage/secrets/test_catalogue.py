import string
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.secrets.catalogue import TOKEN_PREFIXES
from storage.secrets.masking import mask_for_sending, mask_secrets, mask_verbatim
from storage.secrets.names import is_secret_name
from storage.secrets.scanning import matches, quick_matches
from storage.text import decoded

PREFIXES = " ".join(TOKEN_PREFIXES.values()).split()
NAMES = ["DB_PASSWORD", "clientSecret", "api_key", "AccountKey", "auth_token_prod", "SECRET_KEY_BASE", "key"]
PLACES = [
    *["{value}", "{name}={value}", "{name}: {value}", "{name} := `{value}`", "<{name}>{value}</{name}>"],
    *['let {name}: &str = "{value}";', "define('{name}', '{value}')", '<add key="{name}" value="{value}"/>'],
    *["Basic {value}", "amqp://app:{value}@db", "app:{value}@tcp(db:3306)/shop", "sqlplus app/{value}@orcl"],
    "https://shop.webhook.office.com/webhookb2/{value}",
    "-----BEGIN PRIVATE KEY-----\n{value}\n",
]


def made_up(seed, length=40, letters=string.ascii_letters + string.digits):
    return "".join(Random(seed).choices(letters, k=length))


def token(prefix, seed=1):
    if prefix in ("AKIA", "ASIA"):
        return prefix + made_up(seed, 16, string.ascii_uppercase + "234567")
    return prefix + made_up(seed) + (f".{made_up(seed + 1)}" if prefix == "SG." else "")


def detected(text, scan):
    return [text[start:end] for match in scan(text.encode("ascii", "replace")) for start, end in match.spans]


values = st.one_of(
    st.builds(made_up, st.integers(), st.integers(8, 64)),
    st.builds(token, st.sampled_from(PREFIXES), st.integers()),
)
lines = st.builds(str.format, st.sampled_from(PLACES), name=st.sampled_from(NAMES), value=values)
noise = st.text(" \n\"'=:;,($é-_a1", max_size=4)
texts = st.lists(st.tuples(noise, lines).map("".join), min_size=1, max_size=3).map(" ".join)


@settings(max_examples=400)
@given(texts)
def test_whatever_is_detected_is_masked(text):
    for scan, mask in [
        (quick_matches, mask_secrets),
        (quick_matches, mask_verbatim),
        (matches, mask_for_sending),
    ]:
        assert [value for value in detected(text, scan) if value in mask(text)] == []


def test_every_kind_of_token_is_detected_and_masked_with_no_name_before_it():
    for secret in map(token, PREFIXES):
        assert detected(f"try {secret} now", quick_matches) == [secret]
        assert mask_secrets(f"try {secret} now") == "try [masked] now"


def test_text_that_is_sent_also_loses_what_only_kingfisher_knows():
    secret = "dapi" + made_up(3, 32, "0123456789abcdef")
    assert secret not in mask_for_sending(f"it failed with {secret} again")


@pytest.mark.parametrize(
    "login",
    [
        "sqlplus -s scott/<>@orcl @drop.sql",
        "expdp userid=system/<>@prod full=y",
        "jdbc:oracle:thin:scott/<>@//db:1521/shop",
        "load scott/<>@db.example.com",
        "load scott/<>@10.0.0.7/shop",
        "migrate -database 'mysql://app:<>@tcp(db:3306)/shop' up",
        'goose mysql "app:<>@tcp(db)/shop" up',
        "app:<>@unix(/run/mysqld.sock)/shop",
    ],
)
@pytest.mark.parametrize("password", ["tiger", "S3cr3t#x"])
def test_a_password_in_a_login_is_masked(login, password):
    assert mask_secrets(login.replace("<>", password)) == login.replace("<>", "[masked]")


def test_packages_and_actions_are_no_logins():
    text = (
        "actions/checkout@v4 Azure/K8s-deploy@main @types/node@20.1 library/redis@sha256:ab img/logo@2x.png"
    )
    assert mask_secrets(text) == text


def test_the_names_of_secrets():
    secret = "STRIPE_KEY clientSecret DATABASE_URL GH_PAT SENTRY_DSN API_KEY_PROD PGPASSWORD SECRET_KEY_BASE npm_token"
    other = "TOKEN_FILE PUBLIC_KEY NEXT_PUBLIC_API_KEY SUPABASE_ANON_KEY MAX_TOKENS PWD TOKEN_ADDRESS next_page_token"
    assert [name for name in f"{secret} {other}".split() if is_secret_name(name)] == secret.split()


@given(st.text().filter(lambda text: not text.startswith(("\ufeff", "\0"))))
def test_text_is_decoded_by_its_byte_order_mark(text):
    marked = [f"\ufeff{text}".encode(encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be")]
    assert {decoded(data) for data in (text.encode(), *marked)} == {text}
