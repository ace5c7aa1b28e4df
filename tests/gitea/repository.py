"""A repository on Gitea, and what people do to it."""

import base64
import uuid
from pathlib import Path

from gitea.server import Account
from rig import Files, Json, run, wait_for


def sample() -> Files:
    """The repository that the stand-in model can change without a script."""
    folder = Path(__file__).parents[2] / "crates/standins/sample"
    return {file.name: file.read_bytes() for file in folder.iterdir()}


class Repository:
    """A new private repository with `files` on `main`. Its owner acts, unless a method is given someone else."""

    def __init__(self, owner: Account, files: Files, collection: str = "/user/repos", **collaborators: str) -> None:
        self.owner = owner
        created = owner.post(collection, name=f"project-{uuid.uuid4().hex[:8]}", private=True)
        self.name: str = created["full_name"]
        self.first_commit = self.commit(files, new_branch="main")
        for name, permission in collaborators.items():
            owner.put(f"{self.path}/collaborators/{name}", permission=permission)

    @property
    def url(self) -> str:
        return f"{self.owner.url}/{self.name}"

    @property
    def path(self) -> str:
        return f"/repos/{self.name}"

    def get(self, path: str) -> Json:
        return self.owner.get(f"{self.path}{path}")

    def text(self, path: str, branch: str) -> str:
        return base64.b64decode(self.get(f"/contents/{path}?ref={branch}")["content"]).decode()

    def issue(self, task: Json) -> Json:
        return self.get(f"/issues/{task['issue_number']}")

    def pull(self, task: Json) -> Json:
        return self.get(f"/pulls/{task['pr_number']}")

    def head(self, task: Json) -> str:
        return str(self.get(f"/branches/{task['branch']}")["commit"]["id"])

    def branches(self) -> dict[str, str]:
        return {branch["name"]: branch["commit"]["id"] for branch in self.get("/branches")}

    def parents(self, commit: str) -> list[str]:
        return [parent["sha"] for parent in self.get(f"/git/commits/{commit}")["parents"]]

    def subject(self, commit: str) -> str:
        return str(self.get(f"/git/commits/{commit}")["commit"]["message"].splitlines()[0])

    def replies(self, task: Json) -> list[str]:
        """planloop's top-level comments on the pull request."""
        return self.own_comments(task["pr_number"])

    def own_comments(self, number: int) -> list[str]:
        comments = self.get(f"/issues/{number}/comments")
        return [comment["body"] for comment in comments if comment["user"]["login"] == "planloop"]

    def thread(self, task: Json, path: str, line: int) -> list[Json]:
        """The comments on a line of the new side, oldest first, which Gitea shows as one conversation."""
        reviews = f"/pulls/{task['pr_number']}/reviews"
        comments = [each for review in self.get(reviews) for each in self.get(f"{reviews}/{review['id']}/comments")]
        return [comment for comment in comments if (comment["path"], comment["position"]) == (path, line)]

    def check_out(self, commit: str, folder: Path) -> None:
        header = f"http.extraHeader=Authorization: Bearer {self.owner.token}"
        run(["git", "-c", header, "clone", "--quiet", "--no-checkout", self.url, "."], folder)
        run(["git", "checkout", "--quiet", commit], folder)

    def commit(self, files: Files, by: Account | None = None, **where: str) -> str:
        """Creates or replaces files, on a `branch` or a `new_branch`. Returns the commit."""
        changes = [
            {"operation": "upload", "path": path, "content": base64.b64encode(content).decode()}
            for path, content in files.items()
        ]
        return str((by or self.owner).post(f"{self.path}/contents", files=changes, **where)["commit"]["sha"])

    def statuses(self, commit: str) -> dict[str, Json]:
        """The newest status of each context."""
        return {status["context"]: status for status in self.get(f"/commits/{commit}/status")["statuses"] or []}

    def set_status(self, commit: str, state: str, description: str = "", context: str = "ci") -> None:
        self.owner.post(f"{self.path}/statuses/{commit}", context=context, state=state, description=description)

    def describe(self, task: Json, body: str) -> None:
        self.owner.patch(f"{self.path}/pulls/{task['pr_number']}", body=body)

    def review(self, task: Json, by: Account, event: str, body: str, *line_comments: Json) -> None:
        by.post(f"{self.path}/pulls/{task['pr_number']}/reviews", event=event, body=body, comments=line_comments)

    def update_branch(self, task: Json) -> str:
        """Merges the base into the pull request, as the "Update branch" button does. Returns the merge commit."""
        before = self.head(task)
        self.owner.post(f"{self.path}/pulls/{task['pr_number']}/update?style=merge")
        wait_for("the branch to move", lambda: self.head(task) != before)
        return self.head(task)

    def configure(self, **settings: Json) -> None:
        # Gitea ignores the settings of pull requests unless this comes with them.
        self.owner.patch(self.path, has_pull_requests=True, **settings)

    def protect(self, branch: str, **rules: Json) -> None:
        self.owner.post(f"{self.path}/branch_protections", rule_name=branch, **rules)

    def add_webhook(self, url: str, secret: str) -> None:
        """For comments on issues."""
        config = {"url": url, "secret": secret, "content_type": "json"}
        self.owner.post(f"{self.path}/hooks", type="gitea", events=["issue_comment"], active=True, config=config)

    def rename(self, name: str) -> None:
        self.name = self.owner.patch(self.path, name=name)["full_name"]

    def transfer(self, organisation: str) -> None:
        self.name = self.owner.post(f"{self.path}/transfer", new_owner=organisation)["full_name"]

    def refusal_to_merge(self, task: Json) -> str:
        """Gitea checks a branch's protection before the named commit, so naming a wrong one merges nothing."""
        wrong = {"Do": "squash", "head_commit_id": self.first_commit}
        return str(self.owner.request("POST", f"{self.path}/pulls/{task['pr_number']}/merge", wrong).json()["message"])

    def merge(self, task: Json) -> None:
        def merged() -> bool:
            return self.owner.request(
                "POST", f"{self.path}/pulls/{task['pr_number']}/merge", {"Do": "merge"}
            ).is_success

        # Gitea refuses a merge while it is still testing the last push for conflicts.
        wait_for("Gitea to merge", merged, interval=0.5)
