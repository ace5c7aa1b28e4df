"""Every name that a release offered is still there."""

from hashlib import sha384

from . import interface
from .installation import Installation
from .names import lost_from_help, lost_from_openapi, lost_from_tools
from .release import MIGRATIONS


def test_no_route_field_or_value_is_gone(release, tmp_path):
    assert list(lost_from_openapi(release.read_json("openapi.json"), interface.openapi(tmp_path))) == []


def test_no_command_flag_or_variable_is_gone(release, tmp_path):
    assert list(lost_from_help(release.read_json("help.json.xz"), interface.help_texts(tmp_path))) == []


def test_no_mcp_tool_or_argument_is_gone(release, tmp_path):
    with Installation(tmp_path) as installation:
        tools = interface.mcp_tools(installation.start("gateway"))

    assert list(lost_from_tools(release.read_json("mcp-tools.json"), tools)) == []


def test_no_released_migration_is_edited(release):
    released = release.read_json("migrations.json")
    files = {str(int(file.name.split("_")[0])): file for file in MIGRATIONS.glob("*.sql")}

    assert {version: sha384(files[version].read_bytes()).hexdigest() for version in released} == released
