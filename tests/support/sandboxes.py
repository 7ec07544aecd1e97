"""Chooses the sandbox's back end for a test."""

import pytest

from world.sandbox import backends


@pytest.fixture(params=["bubblewrap", "landlock"])
def backend(request, monkeypatch):
    if not backends.works(request.param):
        pytest.skip(f"{request.param} does not work on this machine")
    monkeypatch.setattr(backends, "available", lambda: request.param)
    return request.param
