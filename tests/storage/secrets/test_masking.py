import pytest

from storage.secrets.masking import MASK, mask_secrets, masked_end, masked_start

SECRET = "Zq7" + "x9K2" * 8


@pytest.mark.parametrize(
    "text",
    [
        f"export OPENAI_API_KEY={SECRET}",
        f"DB_PASSWORD='{SECRET} with spaces' make",
        f'{{"access_token": "{SECRET}"}}',
        f"password: {SECRET}",
        f"curl -H 'Authorization: Bearer {SECRET}' example.com",
        f"curl -H 'X-Api-Key: {SECRET}' example.com",
        f"curl -u admin:{SECRET} example.com",
        f"psql postgres://app:{SECRET}@db/shop",
        f"mysql -u root -p{SECRET} shop",
        f"tool --token {SECRET}",
        f"echo sk-ant-{SECRET} ghp_{SECRET}",
        f"https://example.com/bot123456789:{SECRET}/sendMessage",
        f"aws configure set aws_secret_access_key {SECRET}",
        f"ALTER USER app PASSWORD '{SECRET}'",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_is_masked(text):
    assert SECRET not in mask_secrets(text) and MASK in mask_secrets(text)


@pytest.mark.parametrize(
    "text",
    [
        "git show 4f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39",
        "mkdir -p build && ssh -p 2222 box",
        'curl -H "Authorization: Bearer $TOKEN" http://localhost:8080/a@b',
        "API_KEY=$API_KEY make test",
        "Fixed the token: it was parsed twice. sorted(items, key=len)",
    ],
)
def test_ordinary_text_is_kept(text):
    assert mask_secrets(text) == text


def test_a_cut_at_any_place_leaves_no_part_of_a_password():
    text = "cloning https://someone:QQQQQQQQ@example.com/repo.git with token=QQQQQQQQ failed"
    for length in range(20, len(text)):
        assert "Q" not in masked_start(text, length) + masked_end(text, length)
