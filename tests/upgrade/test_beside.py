"""This build beside a release that is still at work."""

import psycopg
import pytest

from . import database
from .installation import Installation
from .release import MIGRATIONS

CANNOT_SHARE = {"1", "2"}


def test_the_schema_changes_only_under_a_release_that_can_bear_it(release, tmp_path):
    with Installation(tmp_path) as installation:
        installation.load(release)
        url = installation.database_url
        keys = database.primary_keys(url)

        # Every release gives its connections this name.
        with psycopg.connect(url, application_name="planloop", autocommit=True):
            if release.name in CANNOT_SHARE:
                with pytest.raises(RuntimeError, match="Stop all its gateways and workers"):
                    installation.migrate()
                assert database.primary_keys(url) == keys
            else:
                installation.migrate()

        installation.migrate()
        assert database.primary_keys(url).keys() >= keys.keys()
        assert len(database.migration_checksums(url)) == len(list(MIGRATIONS.glob("*.sql")))
