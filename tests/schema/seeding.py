"""Gives every operation a subject in the state that it needs, and a request that it accepts."""

from collections import defaultdict

from rig import ADMIN_TOKEN, Api, Json, Standins, checked, wait_for
from rig.replies import call

from .examples import NEWEST, UNIQUE

REPO = "test/greeter"


class Examples:
    """Valid requests, by the operation's method and path."""

    def __init__(self) -> None:
        self.by_operation: dict[str, list[Json]] = defaultdict(list)

    def add(self, *operations: str, **example: Json) -> None:
        """An example has any of `path`, `query`, `body` and `media_type`."""
        for operation in operations:
            self.by_operation[operation].append(example)


def guide(api: Api, standins: Standins, url: str) -> Json:
    standins.create_repo(REPO)
    examples = Examples()
    # Tasks come first: a scripted reply must go to the run that it is meant for.
    for seed in (tasks, jobs, sessions, conversations, users, tools):
        seed(api, standins, examples)

    paths = [example.get("path", {}) for listed in examples.by_operation.values() for example in listed]
    me = api.get("/me")["user"]
    return {
        "url": url,
        "token": ADMIN_TOKEN,
        "hook": f"{standins.url}/hook",
        "examples": examples.by_operation,
        "kept": [me["id"], me["name"], *(path["id"] for path in paths if "id" in path)],
    }


def tasks(api: Api, standins: Standins, examples: Examples) -> None:
    def task_in(status: str, *replies: Json) -> Json:
        standins.script("runner", *replies)
        return api.wait_for_task(api.approved_task(REPO)["id"], status)

    work = {"calls": [call("Bash", command="echo kept > KEPT.md")]}
    refusal = {"status": 400, "error": "The model is being replaced"}
    asking = task_in("waiting_input", {"calls": [call("ask_user", question="Should -s work too?")]})
    failed, with_kept_work = task_in("failed", refusal), task_in("failed", work, refusal)
    reviewed, followed, mergeable, unproved = (api.wait_for_proof(task_in("under_review")["id"]) for _ in range(4))
    ready, doomed = (api.approved_task(REPO, start=False) for _ in range(2))
    checked(api.http.put(f"/tasks/{unproved['id']}/verify", json={"commands": ["false"]}))
    api.wait_for_task(unproved["id"], "under_review", lambda task: task["proof"] == "fails_on_base")

    def on(task: Json, *operations: str, **example: Json) -> None:
        examples.add(*operations, path={"id": task["id"]}, **example)

    for task in (reviewed, with_kept_work, ready):
        on(task, "GET /tasks/{id}", "GET /tasks/{id}/diff", "GET /tasks/{id}/progress")
        on(task, "GET /tasks/{id}/log", query={"after": 0})
    on(asking, "POST /tasks/{id}/answer", body={"text": "No", "question_id": asking["question"]["id"]})
    on(doomed, "POST /tasks/{id}/cancel")
    on(with_kept_work, "POST /tasks/{id}/discard")
    on(followed, "POST /tasks/{id}/follow-up", "POST /tasks/{id}/steer", body={"text": "Go on", "client_id": UNIQUE})
    on(mergeable, "POST /tasks/{id}/merge", body={"commit": mergeable["head_commit"], "method": "squash"})
    on(unproved, "POST /tasks/{id}/prove")
    on(failed, "POST /tasks/{id}/retry", body={"agent": failed["agent"]})
    on(ready, "POST /tasks/{id}/start", body={"agent": ready["agent"]})
    on(reviewed, "POST /tasks/{id}/update")
    on(reviewed, "PUT /tasks/{id}/verify", body={"commands": ["sh test.sh"]})
    examples.add("GET /tasks", query={"repo": REPO, "q": "shout", "conversation_id": reviewed["conversation_id"]})
    examples.add("GET /outcomes", query={"repo": REPO, "days": 7})
    examples.add("POST /tools/get_task", body={"task_id": reviewed["id"]})
    examples.add("POST /inbox/read", body={"ids": [api.get("/inbox")["items"][0]["id"]]})


def jobs(api: Api, standins: Standins, examples: Examples) -> None:
    for action in ("retry", "discard"):
        repo = f"test/{action}"
        standins.create_repo(repo)
        task = api.approved_task(repo, start=False)
        standins.control("/forge/faults", method="POST", path=f"{repo}/pulls", status=410, times=100)
        api.post(f"/tasks/{task['id']}/start")

    def dead() -> list[Json] | None:
        found: list[Json] = api.get("/admin/jobs", state="dead")["items"]
        return found if len(found) == 2 else None

    first, second = wait_for("two jobs to die", dead)
    standins.clear_faults()
    examples.add("GET /admin/jobs/{id}", "POST /admin/jobs/{id}/retry", path={"id": first["id"]})
    examples.add("POST /admin/jobs/{id}/discard", path={"id": second["id"]})
    examples.add("POST /admin/queues/{queue}/pause", "POST /admin/queues/{queue}/resume", path={"queue": "summaries"})
    examples.add("GET /admin/checks", "DELETE /admin/warm-caches", query={"repo": REPO})


def sessions(api: Api, _: Standins, examples: Examples) -> None:
    edited, discussed, approved, doomed = ({"id": api.proposed_plan(REPO)["id"]} for _ in range(4))
    plan = api.get(f"/sessions/{edited['id']}/revisions/1")["plan"]
    api.post(f"/sessions/{edited['id']}/revisions", {"base_revision": 1, "plan": plan | {"risks": []}})

    examples.add("GET /sessions/{id}", path=edited)
    examples.add("GET /sessions/{id}/diff", path=edited, query={"from": 1, "to": 2})
    examples.add("GET /sessions/{id}/file", path=edited, query={"path": "greet.sh"})
    examples.add("GET /sessions/{id}/revisions/{revision}", path=edited | {"revision": 1})
    edit = {"base_revision": NEWEST, "plan": plan | {"title": UNIQUE}}
    examples.add("POST /sessions/{id}/revisions", path=edited, body=edit)
    comment = {"revision": NEWEST, "step": 1, "text": "Keep it short.", "client_id": UNIQUE}
    examples.add("POST /sessions/{id}/comments", path=discussed, body=comment)
    examples.add("POST /sessions/{id}/approve", path=approved, body={"revision": 1, "start": False})
    examples.add("POST /sessions/{id}/cancel", path=doomed)
    examples.add("POST /tools/submit_plan", body={"repo_url": REPO, "base_branch": "main", "plan": plan})


def conversations(api: Api, standins: Standins, examples: Examples) -> None:
    chat = {"id": api.proposed_plan(REPO)["conversation_id"]}
    broken, doomed = ({"id": api.new_conversation()} for _ in range(2))
    standins.script("chat", {"status": 400, "error": "The model is being replaced"})
    api.wait_for_turn(broken["id"], api.send(broken["id"], "Good morning"))
    kept, unwanted = (api.upload(chat["id"], name, b"A note") for name in ("kept.txt", "unwanted.txt"))
    api.post("/admin/users", {"name": "member"})
    checked(api.http.put(f"/conversations/{chat['id']}/members/member", json={"role": "viewer"}))

    def on(method: str, route: str, path: Json = chat, **example: Json) -> None:
        examples.add(f"{method} /conversations/{{id}}{route}", path=path, **example)

    for route in ("", "/members", "/sessions", "/usage", "/ws"):
        on("GET", route)
    on("GET", "/events", query={"after": 0, "limit": 10})
    on("GET", "/events", query={"before": 10, "limit": 10})
    on("PATCH", "", body={"title": "A title"})
    on("DELETE", "", doomed)
    on("POST", "/messages", body={"text": "Hello", "client_id": UNIQUE, "seen_seq": 1})
    on("POST", "/attachments", query={"name": "a.txt"}, body="A note", media_type="application/octet-stream")
    on("GET", "/attachments/{attachment}", chat | {"attachment": kept})
    on("DELETE", "/attachments/{attachment}", chat | {"attachment": unwanted})
    on("PUT", "/members/{user}", chat | {"user": "member"}, body={"role": "reviewer"})
    on("DELETE", "/members/{user}", chat | {"user": "member"})
    on("POST", "/compact")
    on("POST", "/stop")
    on("POST", "/retry", broken)
    examples.add("POST /conversations", body={"client_id": UNIQUE})


def users(api: Api, standins: Standins, examples: Examples) -> None:
    for name in ("changed", "invited"):
        api.post("/admin/users", {"name": name})
    for name in ("renamed", "revoked"):
        api.post("/me/tokens", {"name": name, "kind": "api"})
    tokens = {token["name"]: {"id": token["id"]} for token in api.get("/me/tokens")["items"]}
    spare = api.post("/me/tokens", {"name": "spare", "kind": "api"})["token"]
    targets = {"targets": [{"kind": "webhook", "url": f"{standins.url}/hook"}]}
    checked(api.http.put("/me/notifications", json=targets))

    examples.add("POST /admin/users", body={"name": UNIQUE, "role": "member"})
    examples.add("PATCH /admin/users/{user}", path={"user": "changed"}, body={"daily_tokens": 1000})
    examples.add("POST /admin/users/{user}/invitation", path={"user": "invited"})
    examples.add("GET /admin/audit", "GET /admin/audit/export", query={"user": "admin", "repo": REPO})
    examples.add("GET /admin/queues/history", query={"minutes": 5})
    examples.add("GET /users", "GET /conversations", query={"q": "shout"})
    examples.add("POST /me/tokens", body={"name": UNIQUE, "kind": "mcp"})
    examples.add("PATCH /me/tokens/{id}", path=tokens["renamed"], body={"name": UNIQUE})
    examples.add("DELETE /me/tokens/{id}", path=tokens["revoked"])
    examples.add("PUT /me/forge-login", body={"login": "ada"})
    examples.add("PUT /me/notifications", body=targets)
    examples.add("POST /me/notifications/test", body={})
    examples.add("POST /sign-in", body={"token": spare})
    forge, answer = {"provider": "forge"}, {"code": "code", "state": "state"}
    examples.add("POST /sign-in/{provider}/start", "DELETE /me/accounts/{provider}", path=forge)
    examples.add("POST /sign-in/{provider}/finish", "POST /me/accounts/{provider}", path=forge, body=answer)


def tools(api: Api, _: Standins, examples: Examples) -> None:
    checklist = {"conversation_id": "notes"}
    arguments: dict[str, Json] = {
        "update_plan": {**checklist, "title": "Notes", "steps": ["Collect", "Write"]},
        "start_step": {**checklist, "step_number": 1},
        "complete_step": {**checklist, "step_number": 2},
        "get_plan_status": checklist,
        "delete_plan": {"conversation_id": "other"},
    }
    for name, body in arguments.items():
        examples.add("POST /tools/{name}", path={"name": name}, body=body)
    examples.add("POST /tools/list_tasks", body={})
