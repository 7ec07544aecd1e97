"""Secrets that the user gives: each in a variable, or else in a file in the home's `secrets` folder."""

import os
from typing import NamedTuple

from storage.files import read_text
from storage.home import Home


class GivenSecret(NamedTuple):
    file: str
    variable: str

    def path(self, home: Home) -> str:
        return home.path("secrets", self.file)

    def in_environment(self) -> str:
        return os.environ.get(self.variable, "").strip()

    def read(self, home: Home) -> str:
        """Empty if there is none."""
        path = self.path(home)
        return self.in_environment() or (read_text(path).strip() if os.path.exists(path) else "")


TELEGRAM_TOKEN = GivenSecret("telegram-token", "INTRUSIVE_TELEGRAM_TOKEN")
LANGUAGE_MODEL_KEY = GivenSecret("llm-key", "INTRUSIVE_LLM_KEY")
APPRISE_URLS = GivenSecret("apprise-urls", "INTRUSIVE_APPRISE_URLS")
GIVEN_SECRETS = (TELEGRAM_TOKEN, LANGUAGE_MODEL_KEY, APPRISE_URLS)
