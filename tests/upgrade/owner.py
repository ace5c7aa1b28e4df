"""The user of a recorded case, who comes back after the upgrade and sees it through to a merge."""

from dataclasses import dataclass, field

from rig import Api, Json, Standins, checked, wait_for

from .release import Case

FOLLOW_UP = "Also say who wrote the script."
ANSWER = "Do what is simplest."
#: The option that lets the task go on, for each kind of question that is not answered in words.
CHOICES = {"drift": "Go on", "feedback": "Go on", "verify": "Use them", "scope": "Allow"}


@dataclass
class Owner:
    case: Case
    api: Api
    standins: Standins
    #: What this user has told a run since the upgrade.
    requests: list[str] = field(default_factory=list)

    def carry_on(self) -> Json:
        """Returns the completed task."""
        task = self.api.task(self.case.task) if self.case.task else self.finish_planning()
        self.unblock(task)
        return self.merge(task["id"])

    def finish_planning(self) -> Json:
        conversation, path = self.case.conversation, f"/sessions/{self.case.session}"
        wait_for("a turn that was cut off to end", lambda: not self.api.get(f"/conversations/{conversation}")["busy"])
        session = self.api.get(path)
        if session["phase"] != "planning":
            return self.api.task(wait_for("the earlier approval's task", lambda: self.api.get(path)["task_id"]))
        if session["revision"] is None:
            self.api.say(conversation, "Write the plan.")
        return self.api.approve(self.api.get(path))

    def unblock(self, task: Json) -> None:
        """Does what the task waits for, if anything."""
        path = f"/tasks/{task['id']}"
        asked = task["question"] and task["question"]["kind"]
        match task["status"]:
            case _ if task["proof"] in ("failed", "fails_on_base") or asked == "cannot_verify":
                checked(self.api.http.put(f"{path}/verify", json={"commands": ["sh test.sh"]}))
            case "ready_to_implement":
                self.api.post(f"{path}/start")
            case "waiting_input" if asked in CHOICES:
                self.api.post(f"{path}/answer", {"text": CHOICES[asked]})
            case "waiting_input":
                self.tell(f"{path}/answer", ANSWER)
            case "failed" if task["pr_number"]:
                self.tell(f"{path}/follow-up", FOLLOW_UP)
            case "failed":
                self.api.post(f"{path}/retry")

    def tell(self, path: str, text: str) -> None:
        self.api.post(path, {"text": text})
        self.requests.append(text)

    def merge(self, task_id: str) -> Json:
        task = self.api.wait_for_task(task_id, "under_review")
        repo = self.case.repo
        self.standins.control("/forge/checks", repo=repo, branch=task["branch"], name="ci", conclusion="success")
        # Feedback is read before checks are judged. The run that it starts pushes a commit that has no check.
        self.api.wait_for_task(task_id, "under_review", lambda now: now["checks"] in ("passed", "none"))

        self.standins.control("/forge/close", repo=repo, number=task["pr_number"], merge=True)
        wait_for("the issue to close", lambda: all(issue["state"] == "closed" for issue in self.standins.issues(repo)))
        return self.api.wait_for_task(task_id, "completed")
