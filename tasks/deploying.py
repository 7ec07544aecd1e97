"""The steps in prefect.yaml, which tie a deployment to one home.

A path is not enough for that: two machines often have a home at the same one. So a deployed home gets an id.
"""

import os
import uuid
from pathlib import Path

from prefect import get_client
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterName

from storage.errors import IntrusiveError
from storage.files import read_text, write_atomically
from storage.home import HOME_VARIABLE, Home
from tasks.runs import LOCAL_DEPLOYMENT

AGENT_VARIABLE = "INTRUSIVE_AGENT"
ID_VARIABLE = "INTRUSIVE_HOME_ID"
_ID_FILE = "home-id"


def claim_name() -> dict[str, str]:
    """Runs before each deployment is saved. Prefect would let a second home overwrite the first without a word."""
    home, name = Home(_required(HOME_VARIABLE)), _required(AGENT_VARIABLE)
    if name == LOCAL_DEPLOYMENT:
        raise IntrusiveError(f"{AGENT_VARIABLE} cannot be `{name}`, which is the name that `up` uses.")
    if not os.path.exists(home.config):
        raise IntrusiveError(f"{home.root} is not a home. Run `intrusive init` first, on its own machine.")
    if home.is_demo:
        raise IntrusiveError(f"{home.root} is a demo, in which no flow runs.")
    if not _id_of(home):
        write_atomically(home.path(_ID_FILE), f"{uuid.uuid4()}\n")
    with get_client(sync_client=True) as client:
        same_name = DeploymentFilter(name=DeploymentFilterName(any_=[name]))
        deployments = client.read_deployments(deployment_filter=same_name)
    for deployment in deployments:
        env = (deployment.job_variables or {}).get("env", {})
        if HOME_VARIABLE in env and (env[HOME_VARIABLE], env.get(ID_VARIABLE)) != (home.root, _id_of(home)):
            raise IntrusiveError(
                f"The name `{name}` belongs to another home, at {env[HOME_VARIABLE]} on its worker's machine. "
                f"Choose another {AGENT_VARIABLE}, or delete that home's deployments first."
            )
    return {"root": home.root, "home_id": _id_of(home)}


def enter_home(root: str, home_id: str) -> dict[str, str]:
    """Runs on the worker before each flow, which would otherwise make a new home where it finds none."""
    home = Home(root)
    if _id_of(home) != home_id:
        raise IntrusiveError(
            f"This worker does not have the home that was deployed from {root}. "
            "Give each home its own pool, with its worker on the machine that holds it."
        )
    if Home.locate().root != home.root:
        raise IntrusiveError(
            f"This run is for {root}, but its {HOME_VARIABLE} leads to {Home.locate().root}."
        )
    os.chdir(home.root)
    return {"directory": home.root}


def _required(variable: str) -> str:
    if not os.environ.get(variable, "").strip():
        raise IntrusiveError(f"{variable} is not set, and prefect.yaml needs it.")
    return os.environ[variable]


def _id_of(home: Home) -> str:
    path = Path(home.path(_ID_FILE))
    return read_text(path).strip() if path.exists() else ""
