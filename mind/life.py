"""Everything that a faculty needs, handed over together so that a test can swap the clock and the dice."""

import os
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, TypeVar

from mind.calendar import day_of
from storage.db.database import Database
from storage.files import read_toml
from storage.home import Home
from storage.settings.catalog import Catalog, load_catalog
from storage.settings.config import Config
from storage.settings.upgrading import upgrade_defaults
from storage.settings.validation import validate

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")


class Life:
    def __init__(
        self,
        home: Home,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        rng: Random | None = None,
        database: Database | None = None,
    ) -> None:
        if os.path.exists(home.config):
            upgrade_defaults(home)
        else:
            from storage.setup import create_home

            create_home(home)
        self.home = home
        self.read_settings()
        self.database = database or Database(home)
        self.now = clock
        self.rng = rng or Random()

    def read_settings(self) -> None:
        self.config = validate(Config, read_toml(self.home.config), self.home.config)
        vars(self).pop("catalog", None)

    @cached_property
    def catalog(self) -> Catalog:
        return load_catalog(self.home, self.config.agent.preset)

    def read_catalog(self) -> Catalog:
        """Now, so that a bad file is reported before anything has been started or locked."""
        return self.catalog

    def timestamp(self) -> float:
        return self.now().timestamp()

    def today(self) -> date:
        return day_of(self.now(), self.config.schedule)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.config.schedule.zone)

    def localised(self, record: Record) -> Record:
        """A copy to show, with its times in the user's zone."""
        times = {name: value for name, value in vars(record).items() if isinstance(value, datetime)}
        return replace(record, **{name: self.local(moment) for name, moment in times.items()})
