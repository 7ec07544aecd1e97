"""A private Prefect server for one home. Nothing here imports Prefect."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from storage.errors import IntrusiveError
from storage.home import HOME_VARIABLE, Home
from storage.locks import lock
from storage.secrets.own import own_secret
from storage.settings.services import PrefectSettings
from world.import_path import harmless_python_path
from world.loopback import LOOPBACK, address, answers, claim_port, wait_for
from world.processes import python_module
from world.proxies import proxy_problem
from world.supervisor import Part

LOGIN_FILE = "prefect-login"
# By default these wake every few seconds, to look after things that our flows never or hardly use.
_QUIET_SERVICES = {
    "TRIGGERS_ENABLED": "false",
    "PAUSE_EXPIRATIONS_ENABLED": "false",
    "REPOSSESSOR_ENABLED": "false",
    "CLEANUP_RECONCILER_ENABLED": "false",
    "CANCELLATION_CLEANUP_LOOP_SECONDS": "300",
    "FOREMAN_LOOP_SECONDS": "60",
    "LATE_RUNS_LOOP_SECONDS": "60",
    "SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "30",
}


def environment(home: Home, port: int) -> dict[str, str]:
    """Ours alone: the user's own Prefect settings could point at Prefect Cloud."""
    if problem := proxy_problem():  # Prefect's client would fail on it, even for loopback.
        raise IntrusiveError(f"{problem}.")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    direct = ",".join(filter(None, [inherited.get("no_proxy") or inherited.get("NO_PROXY"), LOOPBACK]))
    return inherited | {
        **harmless_python_path(),
        HOME_VARIABLE: home.root,
        "NO_PROXY": direct,
        "no_proxy": direct,
        "DO_NOT_TRACK": "1",
        "PREFECT_HOME": home.folder("prefect"),
        "PREFECT_API_URL": f"{address(port)}/api",
        "PREFECT_API_AUTH_STRING": own_secret(home, LOGIN_FILE, prefix="intrusive:"),
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    }


def server_part(home: Home, port: int, settings: PrefectSettings, *, for_one_run: bool = False) -> Part:
    env = environment(home, port)
    env |= {
        "PREFECT_SERVER_API_AUTH_STRING": env["PREFECT_API_AUTH_STRING"],
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address(port),
        "PREFECT_SERVER_API_CSRF_PROTECTION_ENABLED": "true",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": home.folder("prefect", "ui"),
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(
            not for_one_run
        ),  # It takes seconds, and no flow uses any.
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(settings.history_days * 86400),
    }
    env |= {f"PREFECT_SERVER_SERVICES_{name}": value for name, value in _QUIET_SERVICES.items()}
    options = ["--no-ui", "--no-scheduler"] if for_one_run else []
    argv = python_module("prefect", "server", "start", "--host", LOOPBACK, "--port", str(port), *options)
    return Part(home, f"prefect-for-run-{port}" if for_one_run else "prefect", argv, env)


def _ready_url(port: int) -> str:
    return f"{address(port)}/api/ready"


def is_ready(port: int) -> bool:
    return answers(_ready_url(port))


def start_and_wait(server: Part, port: int, meanwhile: Callable[[int], None] = lambda port: None) -> None:
    # Two servers must not migrate Prefect's database at once.
    with lock(server.home, "prefect-start"):
        server.start()
        meanwhile(port)
        wait_for(server, _ready_url(port))


@contextmanager
def server_for_one_run(
    home: Home, settings: PrefectSettings, meanwhile: Callable[[int], None] = lambda port: None
) -> Iterator[int]:
    """Yields its port. `meanwhile` is given that while the server starts."""
    port = claim_port(0)
    server = server_part(home, port, settings, for_one_run=True)
    try:
        start_and_wait(server, port, meanwhile)
        os.unlink(server.log_path)
        yield port
    finally:
        server.stop()
