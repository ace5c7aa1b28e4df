"""Saving and restoring the stand-in forge, through its control routes and git alone."""

import tempfile
from pathlib import Path

from rig import Standins, checked, run

from .release import Release


def git_url(standins: Standins, repo: str) -> str:
    token = standins.settings()["GITHUB_TOKEN"]
    return f"{standins.url.replace('://', f'://git:{token}@')}/{repo}.git"


def clone(source: str | Path, folder: Path) -> Path:
    """Makes a bare copy in a new folder under `folder`."""
    copy = Path(tempfile.mkdtemp(suffix=".git", dir=folder))
    run(["git", "clone", "--quiet", "--bare", "--template=", source, copy], folder)
    return copy


def save(standins: Standins, repos: list[str], release: Release) -> None:
    release.write_json("forge/repos.json.xz", [checked(standins.http.get(f"/forge/repos/{repo}")) for repo in repos])
    for repo in repos:
        copy = clone(git_url(standins, repo), standins.folder)
        run(["git", "bundle", "create", "--quiet", "branches.bundle", "--branches"], copy)
        release.write(f"forge/{repo}.bundle", (copy / "branches.bundle").read_bytes())


def restore(standins: Standins, release: Release) -> None:
    for repo in release.read_json("forge/repos.json.xz"):
        standins.create_repo(**repo, files={})
        copy = clone(release.folder.absolute() / f"forge/{repo['name']}.bundle", standins.folder)
        run(["git", "push", "--quiet", "--all", git_url(standins, repo["name"])], copy)
