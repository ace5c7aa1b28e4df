"""Runs each test that takes a `release` once for every recording."""

import pytest

from .release import releases


@pytest.fixture(scope="module", params=releases(), ids=lambda release: release.name)
def release(request):
    return request.param
