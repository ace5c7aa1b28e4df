"""Parts of the file that PLANLOOP_CONFIG names."""

import json
from collections.abc import Mapping

from .process import Command


def agent_tables(
    name: str, kind: str, command: Command, model_id: str, standins_url: str, env: Mapping[str, str] | None = None
) -> str:
    """An agent, and a model of its own at a stand-in. `Standins.settings` has the key."""
    base_url = standins_url if model_id.startswith("anthropic/") else f"{standins_url}/v1"
    variables = "".join(f"env.{variable} = {json.dumps(value)}\n" for variable, value in (env or {}).items())
    return f"""
[models.for-{name}]
id = "{model_id}"
base_url = "{base_url}"
key_env = "ANTHROPIC_API_KEY"
price = "1,5"

[agents.{name}]
kind = "{kind}"
command = {json.dumps([str(part) for part in command])}
model = "for-{name}"
{variables}"""
