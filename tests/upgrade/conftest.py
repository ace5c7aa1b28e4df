"""Runs each test that takes a `release` once for every recording."""

import pytest

from .release import releases


@pytest.fixture(scope="module", params=releases(), ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """pytest groups tests by a parameter's position, which for a case is not its release's, and would restore each
    release again and again."""

    def group(item):
        release = getattr(item, "callspec", None) and item.callspec.params.get("release")
        return release.name if release else ""

    files = list(dict.fromkeys(item.path for item in items))
    items.sort(key=lambda item: (files.index(item.path), group(item)))
