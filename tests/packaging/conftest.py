"""A test runs on each kind of package that its `package` parameter names, in a folder of its own."""

import shutil

import pytest

pytest.register_assert_rewrite("installation")

from installation import CHECKOUT, Installation  # noqa: E402


@pytest.fixture
def package(request, tmp_path):
    home = tmp_path / "home"
    shutil.copytree(CHECKOUT / "examples", home / "examples")
    for helper in ("terminal.py", "neighbours.py"):
        shutil.copy(CHECKOUT / "tests/packaging" / helper, home)
    return Installation(request.param, home)
