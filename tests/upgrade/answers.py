"""What the API answers about everything that is stored."""

from dataclasses import dataclass, field

from rig import Api, Json

#: The GET routes that say nothing of what is stored. The socket's events are those of `/events`, and the
#: export's entries those of `/admin/audit`.
UNRECORDED = {"/admin/checks", "/admin/audit/export", "/openapi.json", "/sign-in/providers", "/conversations/{id}/ws"}


def ask(api: Api, path: str, body: Json = None) -> Json:
    """The status and body of a GET, or with `body` a POST. A list has the items of all its pages."""
    response = api.http.get(path) if body is None else api.http.post(path, json=body)
    answer = response.json()
    while (position := answer.get("next")) is not None:
        parameter = "after" if isinstance(position, int) else "cursor"
        page = api.get(f"{path}{'&' if '?' in path else '?'}{parameter}={position}")
        answer = page | {"items": answer["items"] + page["items"]}
        if page["next"] == position:
            break
    return {"status": response.status_code, "body": answer}


@dataclass
class Survey:
    """Asks every route about every object that one user can see."""

    user: str
    api: Api
    answers: list[Json] = field(default_factory=list)

    def get(self, route: str, query: str = "", **parameters: object) -> Json:
        path = route.format(**parameters) + query
        answer = ask(self.api, path)
        self.answers.append({"user": self.user, "route": route, "path": path, "request": None, "answer": answer})
        return answer["body"]

    def everything(self, checklists: list[str]) -> list[Json]:
        for route in ("/repos", "/usage", "/inbox", "/agents", "/users", "/me/tokens", "/me/notifications"):
            self.get(route)
        self.get("/outcomes", "?days=3650")
        for conversation in self.get("/conversations")["items"]:
            self.conversation(conversation["id"])
        for task in self.get("/tasks")["items"]:
            for part in ("", "/progress", "/log", "/diff"):
                self.get("/tasks/{id}" + part, id=task["id"])
        self.get("/conversations", "?q=shout")
        self.get("/tasks", "?status=failed")
        for key in checklists:
            self.checklist(key)
        if self.get("/me")["user"]["role"] == "admin":
            self.queues()
            self.get("/admin/users")
            self.get("/admin/audit")
        return self.answers

    def conversation(self, conversation: str) -> None:
        for part in ("", "/usage", "/members"):
            self.get("/conversations/{id}" + part, id=conversation)
        for event in self.get("/conversations/{id}/events", id=conversation)["items"]:
            for attachment in event.get("attachments", []):
                self.get("/conversations/{id}/attachments/{attachment}", id=conversation, attachment=attachment["id"])
        for session in self.get("/conversations/{id}/sessions", id=conversation)["items"]:
            self.session(session["id"])

    def session(self, session: str) -> None:
        newest = self.get("/sessions/{id}", id=session)["revision"] or 0
        self.get("/sessions/{id}/file", "?path=greet.sh", id=session)
        for revision in range(1, newest + 1):
            self.get("/sessions/{id}/revisions/{revision}", id=session, revision=revision)
        for revision in range(1, newest):
            self.get("/sessions/{id}/diff", f"?from={revision}&to={revision + 1}", id=session)

    def checklist(self, key: str) -> None:
        path, request = "/tools/get_plan_status", {"conversation_id": key}
        answer = ask(self.api, path, request)
        self.answers.append({"user": self.user, "route": path, "path": path, "request": request, "answer": answer})

    def queues(self) -> None:
        for route in ("/admin/queues", "/admin/queues/history", "/admin/workers", "/admin/warm-caches"):
            self.get(route)
        for job in self.get("/admin/jobs")["items"]:
            self.get("/admin/jobs/{id}", id=job["id"])
