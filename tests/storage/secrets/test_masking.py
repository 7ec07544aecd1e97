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


PLACES = r"""
SECRET_KEY_BASE=<> rails s
API_KEY_PROD=<> make
PASS=<> ./run
SSHPASS=<> sshpass -e ssh box
db_password=<>
printf 'db:\n  password: <>\n' > config.yml
echo password: <> >> config.yml
  clientSecret: <>  # for tests
password = <>
az storage blob list --account-key <>
echo "AccountName=shop;AccountKey=<>;EndpointSuffix=x"
git clone https://<>@example.com/shop.git
git clone https://<>:x-oauth-basic@example.com/shop.git
sqlcmd -S db -U sa -P <> -Q 'select 1'
mongo shop -u app -p <>
redis-cli --pass <> ping
redis-cli -h db -a <> ping
curl 'https://example.com/v1?key=<>&q=1'
curl https://example.com/v1?q=1\&sig=<>
curl -su <>: example.com
curl -d "{\"password\": \"<>\"}" example.com
echo <> | sudo -S ls
echo '<>' | sudo -u app -S ls
printf '%s\n' "<>" | docker login -u app --password-stdin
ssh box "echo <> | sudo -S ls"
sudo -kS ls <<< <>
gh secret set DEPLOY --body <>
kubectl create secret generic shop --from-literal=db=<>
kubectl create secret generic shop --from-literal user=app --from-literal "db=<>"
curl -H Authorization:<> and then some
Authorization: Bearer <> is the header
docker run -e "DB_PASSWORD=a&<>" app
docker run -e 'DB_PASSWORD=a; b|<>' app
curl -d 'user=app&password=a&<>' example.com
curl -u 'app:a&<>' example.com
sqlcmd "Server=db;Password=a &<>;Encrypt=no"
PASSWORD="$USER&<>" make
PASSWORD='$<>' make
PASSWORD=a\&<> make
TOKEN=${TOKEN:-<>} make
X=<>; Y=$X; curl -H "Authorization: Bearer $Y" example.com
run(["tool", "--api-key", "<>"])
openssl rsa -passin pass:<>
keytool -list -storepass <>
tool --token <>; echo used <>
"""


@pytest.mark.parametrize("value", [SECRET, "correct" + "horse"])
def test_a_secret_is_masked_wherever_it_is_given(value):
    masked = [mask_secrets(place.replace("<>", value)) for place in PLACES.strip().splitlines()]
    assert [text for text in masked if value[-5:] in text or mask_secrets(text) != text] == []


ORDINARY = r"""
PASS=0; FAIL=0; PASS=$((PASS+1)); echo "PASS: $PASS"
go test ./... | grep -E '^--- (PASS|FAIL): TestLogin'
TOKEN_FILE=token.txt MAX_TOKENS=4096 CACHE_KEY=linux-v2 make
SSH_KEY=~/.ssh/id_ed25519 OLDPWD=/srv make
TOKEN=$(gh auth token) && git clone https://$TOKEN@example.com/shop.git
docker login --password-stdin registry.example.com
psql --no-password shop && mysql -p shop && mysql -P 3306
aws s3api get-object --key reports/2024.csv out.csv
git clone ssh://git@example.com/shop.git
sshpass -e ssh -p 2222 box
echo done | sudo tee /etc/motd
connect(user=user, password=password, token=self.token)
token = lexer.next_token()
  password: string;
  api_key: ${{ secrets.API_KEY }}
git commit -m "Check the password: it may be empty"
error: invalid token: expired
Authorization: required on every admin route
Use Bearer authentication for the API
kubectl create configmap shop --from-literal=colour=turquoise
"""


def test_commands_and_code_that_only_speak_of_secrets_are_kept():
    assert [mask_secrets(line) for line in ORDINARY.splitlines()] == ORDINARY.splitlines()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("POSTGRES_PASSWORD=postgres docker run postgres", "POSTGRES_PASSWORD=[masked] docker run postgres"),
        ('ssh box "TOKEN=abc1 rm -rf old"', 'ssh box "TOKEN=[masked] rm -rf old"'),
        ("curl -d 'password=abc1&user=app' x", "curl -d 'password=[masked]&user=app' x"),
        ("TOKEN=abc1;make&&ls abc12", "TOKEN=[masked];make&&ls abc12"),
    ],
)
def test_what_surrounds_a_secret_stays_readable(text, masked):
    assert mask_secrets(text) == masked
