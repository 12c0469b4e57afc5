"""Each test gets `bergy serve` with the table `db.t`, and puts the service of its choice before it."""

import contextlib

import pytest


@pytest.fixture
def front(server):
    with contextlib.ExitStack() as running:
        yield lambda profile: running.enter_context(profile(server))
