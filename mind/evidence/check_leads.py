"""The leads that one run of the check gives away: its warnings, and what is in the reports that it wrote."""

import os
from contextlib import suppress
from dataclasses import replace
from glob import glob

from storage.check_results import Checked
from storage.errors import BadFileError
from storage.secrets.masking import mask_secrets
from storage.settings.work import Project
from storage.sightings import Sighting
from world.scout import reports, warnings
from world.scout.tree import Tree


def files_matching(pattern: str, folder: str) -> list[str]:
    found = glob(os.path.expanduser(pattern), root_dir=folder, recursive=True, include_hidden=True)
    return sorted(filter(os.path.isfile, (os.path.join(folder, path) for path in found)))


def with_leads(
    checked: Checked, project: Project, commit: str, folder: str, since_ns: int, output: str
) -> Checked:
    def was_written(path: str) -> bool:
        # The check may be the agent's code, and a link would have us read what the sandbox kept from it.
        is_inside = os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), ""))
        return is_inside and os.stat(path).st_mtime_ns >= since_ns

    tree, written = Tree(str(project.path), commit), dict[str, str]()
    in_reports: list[Sighting] = []
    for pattern in project.reports:
        for path in filter(was_written, files_matching(pattern, folder)):
            try:
                in_reports += reports.read(tree, path, folder)
                written.setdefault(pattern, "")
            except BadFileError as error:
                written[pattern] = mask_secrets(str(error).replace(os.path.join(folder, ""), ""))
    for path in filter(was_written, reports.usual_reports(folder, since_ns)):
        with suppress(BadFileError):  # Nobody said that it is a report.
            in_reports += reports.read(tree, path, folder)
    # The check's own failure is one lead, however many tests it has.
    seen = [*warnings.find(tree, output, folder), *(s for s in in_reports if s.kind != "failing-check")]
    return replace(checked, sightings=[sighting.fit_to_keep() for sighting in seen], reports=written)
