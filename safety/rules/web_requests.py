"""What an HTTP request would do, as far as its method, address and body tell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from safety.effects import Request
from safety.parse.marks import UNKNOWN

_LONGEST_URL = 2_000
_LONGEST_BODY = 100_000
_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_LOOPBACK = r"(?:.+\.)?localhost|127\.[\d.]+|\[::1?\]|0\.0\.0\.0"
# Names that lead to a developer's own server, and services that only echo.
_FOR_DEVELOPMENT = (
    r".+\.(?:test|invalid|ddev\.site|lndo\.site)|host\.docker\.internal|testserver|(?:.+\.)?(?:lvh|localtest)\.me"
    r"|httpbin\.org|httpbingo\.org|postman-echo\.com|jsonplaceholder\.typicode\.com|reqres\.in"
)
_DESTROYS = {
    *("delete", "destroy", "remove", "purge", "drop", "truncate", "wipe", "erase", "terminate", "flushall"),
    *("flushdb", "expunge", "deprovision", "decommission", "teardown", "nuke", "unpublish"),
}
# These destroy only when they name the data, as a password is also reset and a form cleared.
_EMPTIES = {"reset", "clear", "flush", "empty", "prune"}
_DATA = {
    "database",
    "db",
    "data",
    "all",
    "table",
    "bucket",
    "collection",
    "index",
    "queue",
    "trash",
    "volumes",
}
_ONLY_ASKS = {"get", "list", "describe", "check", "can", "preview", "cancel", "undo", "restore", "protection"}
# Marks, sign-ins and caches, which are put back as easily as they are taken off.
_PASSING = (
    r"(?:label|assignee|reviewer|reaction|star|starred|like|upvote|following|follower|watcher|subscription|lock"
    r"|cache|session|logout|scroll|pit)s?"
)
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


class Address(NamedTuple):
    host: str
    port: str
    path: str
    query: str

    @property
    def is_loopback(self) -> bool:
        return bool(re.fullmatch(_LOOPBACK, self.host))


def address_of(url: str) -> Address:
    """Lenient, as a URL may lack its scheme and hold parts that cannot be known."""
    rest, _, query = re.sub(r"^\w+://", "", url[:_LONGEST_URL]).partition("#")[0].partition("?")
    authority, slash, path = rest.partition("/")
    host, port = re.split(r":(?![^\[]*\])|$", authority.rpartition("@")[2].lower(), maxsplit=1)
    return Address(host, port, (slash + path).rstrip("/"), query)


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
    if address.is_loopback or re.fullmatch(_FOR_DEVELOPMENT, address.host):
        if not re.fullmatch(_LOCAL_STORES.get(address.port, _DOCKER_VOLUMES), address.path):
            return ""
    if re.search(r"(?i)(?:^|&)dry_?-?run(?:=(?:true|1|all))?(?:&|$)", address.query):
        return ""
    action = next(_destructive_actions(request.method, address, request.body[:_LONGEST_BODY]), "")
    return action and f"{action} at {address.host}{':' * bool(address.port)}{address.port}{address.path}"


def _destructive_actions(method: str, address: Address, body: str) -> Iterator[str]:
    from urllib.parse import unquote_plus

    segments = address.path.split("/")[1:]
    # What is acted on comes last, or before its id. Anything earlier may be a name that someone chose.
    is_passing = any(re.fullmatch(_PASSING, segment.lstrip("_")) for segment in segments[-2:])
    is_passing &= not re.search(r"/subscriptions/[^/]+$", address.path)  # Ending one ends a customer's plan.
    is_passing |= address.path.startswith(("/user/starred/", "/user/following/"))
    query = unquote_plus(address.query)
    if not is_passing:
        if method == "DELETE":
            yield method
        elif method not in _READING_METHODS and segments:
            yield from filter(_is_destructive, _verbs_in(segments))
        named = re.findall(_NAMED_ACTION, query) + re.findall(_NAMED_ACTION, body)
        # Some APIs take their orders by GET, and those capitalise them.
        orders = [name for name in named if method not in _READING_METHODS or name[0].isupper()]
        yield from filter(_is_destructive, orders)
    if "graphql" in address.path or re.search(r"(?:^|&|query\W{1,6})(?:\\n|\s){0,40}mutation\b", body):
        yield from filter(_is_destructive, _mutations(body))
    if method not in _READING_METHODS:
        yield from _statements(query)
        yield from _statements(body)
        if re.search(r"""<delete>\s*<query>|["']delete["']\s?:\s?\{\s?["']query""", body):
            yield "a delete by query"
        if method == "PUT" and body.strip() == "null":
            yield "a write of null"
        if re.search(r"/(?:servers|droplets|instances)/[^/]+/(?:actions?|rebuild)", address.path):
            yield from re.findall(r"\b(?:rebuild|destroy|terminate)\b", f"{address.path} {body}")
        if "/git/refs/" in address.path and re.search(r"force\W{1,4}true", body):
            yield "a forced update"


def _verbs_in(segments: list[str]) -> list[str]:
    """As in `/volumes/1/delete`, `/delete/1`, `/files:purge` and `/db/reset`."""
    *earlier, last = segments
    is_id = bool(re.fullmatch(rf"[\d{UNKNOWN}]+|[\w-]*\d[\w-]*", last))
    before = earlier[-1] if earlier else ""
    is_bare = before.lower() in _DESTROYS or (
        is_id and len(_words(before)) == 2 and _words(before)[0] == "delete"
    )
    return [f"{before}/{last}" if last in _EMPTIES else last, *[before] * is_bare]


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _is_destructive(name: str) -> bool:
    words = _words(name)
    if _ONLY_ASKS.intersection(words[:1] + words[-1:]) - {"list"} or words[:1] == ["list"]:
        return False
    if any(re.fullmatch(_PASSING, word) for word in words):
        return False
    return not _DESTROYS.isdisjoint(words) or not (_EMPTIES.isdisjoint(words) or _DATA.isdisjoint(words))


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
