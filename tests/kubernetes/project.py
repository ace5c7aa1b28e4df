"""The sample, grown into a project: a tag in its history, a submodule, an LFS file and a `.planloop.toml`."""

import hashlib
from pathlib import Path

import httpx

from rig import Standins
from rig.clone import Clone

from . import images

FILES = {
    ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
    ".gitignore": "built\n",
    ".planloop.toml": f"""
image = "{images.TOOLCHAIN}:{images.TAG}"
setup = "sh set-up.sh && sh environments.sh"
verify = ["sh describe.sh", "sh environments.sh"]
env = {{ NUMBER = "91" }}
""",
    "set-up.sh": """
if [ -e built ] && [ -e "$HOME/downloaded" ]; then echo "Set-up finds $(cat built)"; exit; fi
factor "$NUMBER" > built && touch "$HOME/downloaded" && echo "Set-up builds"
""",
    "describe.sh": """
set -e
echo "Project: $(git describe --abbrev=0), $(git rev-list --count HEAD) commits, $(cat library/name), $(cat logo.bin)"
""",
    "environments.sh": r"""
for process in /proc/[0-9]*; do
    tr '\0' '\n' < "$process/environ" || echo "Closed: $(tr '\0' ' ' < "$process/cmdline")"
done
""",
}
LOGO = b"old logo\n"


def pointer(content: bytes) -> str:
    oid = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"


class Project:
    """Its default branch has three commits. In its `clone`, LFS files are pointers."""

    def __init__(self, standins: Standins, repo: str, folder: Path) -> None:
        self.url = f"{standins.url}/{repo}.git"
        self.token = standins.settings()["GITHUB_TOKEN"]

        standins.create_repo(repo)
        standins.create_repo(f"{repo}-library", files={})
        library = standins.control("/forge/commit", repo=f"{repo}-library", branch="main", files={"name": "a library"})
        self.clone = Clone(folder, self.url, self.token)
        self.clone.check_out("main")

        files = FILES | {"logo.bin": pointer(LOGO)}
        self.clone.commit("Describe the runs", {path: text.encode() for path, text in files.items()})
        self.clone.git("tag", "--annotate", "--message", "A release", "v1.0")
        self.lfs("PUT", LOGO)

        (self.clone.root / "library").mkdir()
        self.clone.git("update-index", "--add", "--cacheinfo", f"160000,{library['commit']},library")
        modules = f'[submodule "library"]\npath = library\nurl = ../../{repo}-library.git\n'
        self.clone.commit("Add a library", {".gitmodules": modules.encode()})
        self.clone.git("push", "--follow-tags")

    def lfs(self, method: str, content: bytes) -> bytes:
        """Puts or gets the forge's object for this content."""
        url = f"{self.url}/info/lfs/objects/{hashlib.sha256(content).hexdigest()}"
        body = content if method == "PUT" else None
        response = httpx.request(method, url, content=body, auth=("git", self.token), trust_env=False)
        return response.raise_for_status().content
