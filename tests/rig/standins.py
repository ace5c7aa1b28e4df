"""The stand-ins for the model and GitHub, and their control routes."""

import signal
from pathlib import Path

import httpx

from .api import NO_KEEP_ALIVE, Json, checked
from .process import Process
from .programs import binary


class Standins(Process):
    def __init__(self, folder: Path, address: str = "127.0.0.1:0") -> None:
        super().__init__("standins", [binary("planloop-standins"), folder.absolute() / "data", address], folder)
        self.url = self.wait_for_line(r"(http://\S+?)/?")[1]
        self.http = httpx.Client(base_url=f"{self.url}/_control", headers=NO_KEEP_ALIVE, timeout=30, trust_env=False)

    def stop(self, how: signal.Signals = signal.SIGTERM, timeout: float = 40) -> int:
        if hasattr(self, "http"):
            self.http.close()
        return super().stop(how, timeout)

    def model_settings(self) -> dict[str, str]:
        return {
            "PLANLOOP_MODEL": "anthropic/scripted",
            "ANTHROPIC_API_KEY": "test-model-key",
            "ANTHROPIC_BASE_URL": self.url,
        }

    def settings(self) -> dict[str, str]:
        """Points planloop at both stand-ins, and makes it poll every second."""
        return self.model_settings() | {
            "GITHUB_TOKEN": "test-forge-token",
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "PLANLOOP_GIT_URL": self.url,
            "PLANLOOP_POLL_SECONDS": "1",
            "PLANLOOP_CHECKS_WAIT_SECONDS": "1",
        }

    def control(self, path: str, /, **body: Json) -> Json:
        """Posts to a control route, as in `control("/forge/close", repo="test/repo", number=2, merge=True)`."""
        return checked(self.http.post(path, json=body))

    def script(self, role: str, *replies: Json, when: str | None = None) -> None:
        """Queues model replies for `chat`, `runner`, `judge` or `summary`, ahead of the rule-based ones."""
        self.control("/model/script", role=role, replies=replies, when=when)

    def model_requests(self) -> list[Json]:
        return list(checked(self.http.get("/model/requests")))

    def create_repo(self, name: str, **options: Json) -> None:
        """Without `files`, the repository holds the sample."""
        self.control("/forge/repos", name=name, **options)

    def issues(self, repo: str) -> list[Json]:
        """Issues and pull requests; the latter have a `pull`."""
        return list(checked(self.http.get(f"/forge/repos/{repo}"))["issues"])

    def forge_requests(self) -> list[Json]:
        return list(checked(self.http.get("/forge/requests")))

    def clear_faults(self) -> None:
        checked(self.http.delete("/forge/faults"))
