"""The check that the MCP tools' schemas are held to can fail."""

import pytest

from interop.strict_schema import schema_problems

SOUND = {
    "type": "object",
    "properties": {"format": {"$ref": "#/$defs/Day"}, "nullable": True},
    "$defs": {"Day": {"type": ["string", "null"], "format": "date"}},
}


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        ({"properties": {"step": {"type": "integer", "format": "uint"}}}, "unknown format 'uint'"),
        ({"$defs": {"Day": {"anyOf": [{"items": {"format": "uint32"}}]}}}, "unknown format 'uint32'"),
        ({"example": {}}, "unknown keyword 'example'"),
        ({"$defs": {}}, "unknown reference '#/$defs/Day'"),
        ({"required": True}, "$.required: True is not of type 'array'"),
    ],
)
def test_the_check_finds_a_mistake(mistake, complaint):
    assert schema_problems(SOUND) == []
    assert schema_problems(SOUND | mistake) == [complaint]
