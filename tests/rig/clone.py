"""A person's working copy, with real git."""

from pathlib import Path

from .api import Files
from .process import run


class Clone:
    """`<folder>/repo`, which starts empty on `main`. `folder` is its home, where git finds its settings."""

    def __init__(self, folder: Path, remote: str, token: str) -> None:
        self.home = folder
        self.root = folder / "repo"
        self.root.mkdir(parents=True)
        self.git("config", "--global", "user.name", "Maintainer")
        self.git("config", "--global", "user.email", "maintainer@example.test")
        self.git("config", "--global", "credential.helper", f"!f() {{ echo username=git; echo password={token}; }}; f")
        self.git("init", "--initial-branch", "main")
        self.git("remote", "add", "origin", remote)

    def git(self, *arguments: str) -> str:
        settings = {"HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
        return run(["git", *arguments], self.root, settings, timeout=120).strip()

    def commit(self, subject: str, files: Files) -> str:
        """Creates or replaces files, and commits all that is not ignored. Returns the commit."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def check_out(self, branch: str) -> None:
        self.git("fetch", "origin")
        self.git("checkout", "-B", branch, f"origin/{branch}")
