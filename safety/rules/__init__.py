"""AEGIS: one module for each family of rules. Importing a module registers its rules."""

from safety.rules import (
    autonomy,
    cloud,
    containers,
    databases,
    deletion,
    disks,
    downloads,
    git_discards,
    git_pushes,
    overwrites,
    permissions,
    read_only,
    secrets,
    self_protection,
    system,
    unattended,
)

FAMILIES = (
    *(deletion, overwrites, disks, permissions, git_discards, git_pushes, databases),
    *(containers, cloud, system, downloads, secrets, self_protection, unattended, read_only, autonomy),
)
