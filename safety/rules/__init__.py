"""AEGIS: one module for each family of rules. Importing a module registers its rules."""

from safety.rules import (
    autonomy,
    cloud,
    containers,
    databases,
    deletion,
    disks,
    downloads,
    exposure,
    git_discards,
    git_pushes,
    live,
    migrations,
    overwrites,
    permissions,
    secrets,
    self_protection,
    system,
    tools,
    unattended,
    unsaved,
)

FAMILIES = (
    *(deletion, overwrites, unsaved, disks, permissions, git_discards, git_pushes, databases, migrations),
    *(
        containers,
        cloud,
        live,
        tools,
        system,
        downloads,
        secrets,
        exposure,
        self_protection,
        unattended,
        autonomy,
    ),
)
