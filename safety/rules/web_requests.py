"""What an HTTP request would do, as far as its method, address and body tell."""

import re
from collections.abc import Iterator

from safety.effects import Request
from safety.parse.marks import UNKNOWN
from safety.parse.names import DESTROYS, EMPTIES, REPLACEABLE, is_destructive, words_in
from safety.parse.urls import Address, address_of

_LONGEST_BODY = 100_000
_READING_METHODS = ("GET", "HEAD", "OPTIONS")
# On this machine too, a request to one of these ports and paths takes a whole store with it.
_LOCAL_STORES = {
    "9200": r"/(?:_all|[^/_][^/]*|_data_stream/.+|_snapshot/.+)|.*/_delete_by_query",  # Elasticsearch
    "5984": r"/[^/]+",  # CouchDB
    "6333": r"/collections/[^/]+",  # Qdrant
    "8108": r"/collections/[^/]+(?:/documents)?",  # Typesense
    "7700": r"/indexes/[^/]+(?:/documents)?",  # Meilisearch
    "8983": r"/solr/.*",
    "8123": r".*",  # ClickHouse
    "7474": r".*",  # Neo4j
    "8086": r"/query|/api/v2/(?:delete|buckets/.+)",  # InfluxDB
    "9090": r"/api/v1/admin/.*",  # Prometheus
    "8500": r"/v1/kv.*",  # Consul
    "8200": r"/v1/.*",  # Vault
    "15672": r"/api/(?:queues|vhosts)/.*",  # RabbitMQ
    "8001": r"/apis?/.*/namespaces/.*",  # kubectl proxy
}
_DOCKER_VOLUMES = r"/v1\.\d+/volumes/.+"
# A field of a query string, a form or JSON, up to where its value starts.
_FIELD = r"""(?:^|[?&{,\s])["']?(?:%s)["']?\s?[=:]\s?["']?"""
_NAMED_ACTION = (
    "(?i)" + _FIELD % "_?method|action|op|operation|command|cmd" + r"""([\w.-]{1,80})(?=["'&]|$)"""
)
_STATEMENT = (
    rf"(?i)(?:^|{_FIELD % 'query|sql|q|stmt|statement'})"
    r'\s{0,20}((?:drop|truncate|delete|update|alter|match)\s[^"&]*)'
)
_GRAPHQL_TOKENS = r"\\.|[A-Za-z_]\w*(?:\s?:)?|[{}()]"


def only_reads(request: Request) -> bool:
    is_query = "graphql" in request.url and re.search(r"query\W{1,8}(?:query\b|\{)", request.body)
    return request.method in _READING_METHODS or bool(is_query and "mutation" not in request.body)


def starts_deploy(request: Request) -> bool:
    path = address_of(request.url).path
    if request.method in _READING_METHODS:
        return "/deploy/srv-" in path  # Render's hook takes any method.
    return bool(re.search(r"/(?:(?:re)?deploy(?:s|ments|_hooks)?|build_hooks)(?:/|$)|/releases$", path))


def damage_by(request: Request) -> str:
    """What it would destroy, in a few words, or nothing. The query is left out, as it may hold a key."""
    address = address_of(request.url)
    if address.is_own_machine and not request.bulk:
        if not re.fullmatch(_LOCAL_STORES.get(address.port, _DOCKER_VOLUMES), address.path):
            return ""
    if re.search(r"(?i)(?:^|&)dry_?-?run(?:=(?:true|1|all))?(?:&|$)", address.query):
        return ""
    action = next(_destructive_actions(request.method, address, request.body[:_LONGEST_BODY]), "")
    server = f"{address.host}:{address.port}" if address.port else address.host
    return action and f"{action} at {server}{address.path}"


def _destructive_actions(method: str, address: Address, body: str) -> Iterator[str]:
    from urllib.parse import unquote_plus

    segments = address.path.split("/")[1:]
    # What is acted on comes last, or before its id. Anything earlier may be a name that someone chose.
    is_replaceable = any(re.fullmatch(REPLACEABLE, segment.lstrip("_")) for segment in segments[-2:])
    is_replaceable &= not re.search(
        r"/subscriptions/[^/]+$", address.path
    )  # Ending one ends a customer's plan.
    is_replaceable |= address.path.startswith(("/user/starred/", "/user/following/"))
    query = unquote_plus(address.query)
    if not is_replaceable:
        if method == "DELETE":
            yield method
        elif method not in _READING_METHODS and segments:
            yield from filter(is_destructive, _verbs_in(segments))
        named = re.findall(_NAMED_ACTION, query) + re.findall(_NAMED_ACTION, body)
        # Some APIs take their orders by GET, and those capitalise them.
        orders = [name for name in named if method not in _READING_METHODS or name[0].isupper()]
        yield from filter(is_destructive, orders)
    if "graphql" in address.path or re.search(r"(?:^|&|query\W{1,6})(?:\\n|\s){0,40}mutation\b", body):
        yield from filter(is_destructive, _mutations(body))
    if method not in _READING_METHODS:
        yield from _statements(query)
        yield from _statements(body)
        if re.search(r"""<delete>\s*<query>|["']delete["']\s?:\s?\{\s?["']query""", body):
            yield "a delete by query"
        if method == "PUT" and body.strip() == "null":
            yield "a write of null"
        if method == "PUT" and body.lstrip()[:1] == "[" and address.path.endswith("s") and not is_replaceable:
            yield "a replacement of the whole list"
        if re.search(r"/(?:servers|droplets|instances)/[^/]+/(?:actions?|rebuild)", address.path):
            yield from re.findall(r"\b(?:rebuild|destroy|terminate)\b", f"{address.path} {body}")
        if "/git/refs/" in address.path and re.search(r"force\W{1,4}true", body):
            yield "a forced update"


def _verbs_in(segments: list[str]) -> list[str]:
    """As in `/volumes/1/delete`, `/delete/1`, `/files:purge` and `/db/reset`."""
    *earlier, last = segments
    is_id = bool(re.fullmatch(rf"[\d{UNKNOWN}]+|[\w-]*\d[\w-]*", last))
    before = earlier[-1] if earlier else ""
    is_bare = before.lower() in DESTROYS or (
        is_id and len(words_in(before)) == 2 and words_in(before)[0] == "delete"
    )
    verb = f"{before}/{last}" if last in EMPTIES else last
    return [verb, before] if is_bare else [verb]


def _mutations(body: str) -> Iterator[str]:
    """The fields at the top of each GraphQL mutation. Arguments and aliases are only text."""
    is_mutation, braces, brackets = False, 0, 0
    for token in re.findall(_GRAPHQL_TOKENS, body):
        if token in "()":
            brackets = max(0, brackets + (1 if token == "(" else -1))
        elif brackets:
            continue
        elif not is_mutation:
            is_mutation = token == "mutation"
        elif token in "{}":
            braces = max(0, braces + (1 if token == "{" else -1))
            is_mutation = braces > 0
        elif braces == 1 and not token.endswith(":"):
            yield token


def _statements(text: str) -> Iterator[str]:
    """SQL and Cypher, for the databases that are spoken to over HTTP."""
    for statement in re.findall(_STATEMENT, text)[:10]:
        if statement[:5].lower() == "match":
            if re.match(r"(?i)match\s\(\w+\)\s(?:detach\s)?delete\b", statement):
                yield "a delete of every node"
        else:
            from safety.parse.sql import harms

            yield from (f"SQL that does harm ({harm})" for harm in harms(statement, ""))
