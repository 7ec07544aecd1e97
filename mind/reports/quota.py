"""How full each subscription's windows were when an agent last ran."""

from mind.life import Life
from mind.limits import quota
from mind.limits.quota import Quota
from storage.db.database import Connection


def quota_view(life: Life, db: Connection) -> list[Quota]:
    """A window that has reset since is left out."""
    return [life.localised(one) for host in life.config.hosts() for one in quota.on_record(life, db, host)]
