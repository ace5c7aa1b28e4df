"""The outside agent that some users choose: the system tests' scripted one, with a script that suits every run."""

import json
from pathlib import Path

from rig import Json
from rig.config import agent_tables

AGENT = "scripted"
PROGRAM = Path(__file__).resolve().parents[1] / "system" / "agents" / "scripted-agent.py"
# Only this agent writes that file, and only its model calls have those words.
AGENT_FILE = "AGENT_NOTES.md"
AGENT_CALL = "The scripted agent was told:"

# A run can go on from any checkpoint, so each command is harmless to repeat.
WORK: list[Json] = [
    {"sh": f"printf '%s %s' '{AGENT_CALL}' \"$PROMPT\" | python3 -c \"$MODEL_CALL\""},
    {"sh": "grep -q shout greet.sh || echo '# --shout is to come.' >> greet.sh"},
    {"tool": "complete_step", "arguments": {"step_number": 1}},
    {
        "sh": "sed -i '/^<<<<<<< /d; /^=======$/d; /^>>>>>>> /d' README.md; "
        "grep -q shout README.md || echo 'Try --shout.' >> README.md; "
        f'echo "$PROMPT" | cksum >> {AGENT_FILE}'
    },
    {"tool": "complete_step", "arguments": {"step_number": 2}},
    {"say": "I did as I was told."},
]
SCRIPT: list[Json] = [
    {"when": "The user answers:", "do": WORK},
    {"when": "its checks fail", "do": [{"tool": "ask_user", "arguments": {"question": "May I change the test?"}}]},
    {"when": "<plan>", "do": WORK},
    {"when": "<steering", "do": WORK},
]


def write_config(folder: Path, model_url: str) -> Path:
    """Returns the file for PLANLOOP_CONFIG."""
    variables = {"SCRIPT": json.dumps(SCRIPT), "MODEL_CALL": Path(__file__).with_name("acp_call.py").read_text()}
    file = folder / "planloop.toml"
    file.write_text(agent_tables(AGENT, "acp", [PROGRAM], "anthropic/scripted", model_url, variables))
    return file
