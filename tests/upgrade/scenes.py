"""Brings a release into every state that it can be stopped in."""

from rig import checked, wait_for

from .stage import RUN_ROUNDS, Stage, calling

MEMBER = "grace"
CHECKLIST = "release-notes"
#: The runs that comments may start before the task's owner is asked.
UNATTENDED_RUNS = 5


def play(stage: Stage) -> None:
    for scene in (
        chats,
        checklist,
        sessions,
        questions,
        verify_questions,
        scope_question,
        failed_proofs,
        reviews,
        endless_feedback,
        failures,
        failed_follow_ups,
        conflict,
        team,
        endings,
        work_in_hand,
        notification_target,
    ):
        print(f"Playing {scene.__name__}")
        scene(stage)


def chats(stage: Stage) -> None:
    case = stage.conversation("compacted-chat")
    case.unfinished = False
    api, path = stage.api(case), f"/conversations/{case.conversation}"
    api.say(case.conversation, 'Grüße, 世界 🌍! Keep "quotes", a \\ and a\ttab\nover two lines.')
    checked(api.http.patch(path, json={"title": "Greetings — «all» kinds"}))
    api.post(f"{path}/compact")
    stage.wait_until_idle()
    api.say(case.conversation, "Count to 50.")

    case = stage.conversation("retried-chat", MEMBER)
    case.unfinished = False
    api = stage.api(case)
    stage.standins.script("chat", {"status": 400, "error": "The model is being replaced"})
    failed = api.wait_for_turn(case.conversation, api.send(case.conversation, "Good morning"))
    api.post(f"/conversations/{case.conversation}/retry")
    api.wait_for_turn(case.conversation, failed[-1]["seq"])


def checklist(stage: Stage) -> None:
    api, key = stage.users[MEMBER], {"conversation_id": CHECKLIST}
    api.post("/tools/update_plan", key | {"title": "Write the notes", "steps": ["Collect", "Write", "Publish"]})
    api.post("/tools/complete_step", key | {"step_number": 1})
    api.post("/tools/start_step", key | {"step_number": 2})


def sessions(stage: Stage) -> None:
    stage.standins.script(
        "chat",
        calling("start_planning", repo_url="acme/planning-no-revision", task_description="Add a --shout option"),
        {"text": "Should the option come before the name?"},
    )
    stage.planned("planning-no-revision")

    case = stage.planned("planning-proposed", MEMBER)
    stage.standins.script("chat", calling("approve_plan", start=False))
    stage.api(case).say(case.conversation, "I am not sure yet.")

    case = stage.planned("planning-edited")
    api, path = stage.api(case), f"/sessions/{case.session}"
    comment = {"revision": 1, "step": 2, "text": "Keep the README short.", "client_id": "comment"}
    api.wait_for_turn(case.conversation, api.post(f"{path}/comments", comment)["seq"])
    newest = stage.session(case)["revision"]
    plan = api.get(f"{path}/revisions/{newest}")["plan"]
    plan["risks"].append("A name that is spelled `--shout` is taken for the option.")
    api.post(f"{path}/revisions", {"base_revision": newest, "plan": plan})
    case.unanswered.append(plan["risks"][-1])

    case = stage.planned("failed-approval")
    with stage.refusing(f"{case.repo}/issues", 410):
        stage.api(case).post(f"/sessions/{case.session}/approve", {"revision": 1})
        wait_for("the approval to fail", lambda: stage.session(case)["error"])

    case = stage.approved("ready-to-implement", MEMBER)
    stage.standins.script("chat", calling("offer_task_action", task_id=case.task, action="start"))
    stage.api(case).say(case.conversation, "What is next?")


def questions(stage: Stage) -> None:
    case = stage.approved("run-question", MEMBER)
    stage.script_work(case, 1, calling("ask_user", question="Should -s work too?", options=["Yes", "No"]))
    stage.act(case, "start")
    stage.wait(case, "waiting_input")
    case.unanswered.append("Should -s work too?")

    case = stage.approved("drift-question")
    readme = stage.api(case).get(f"/sessions/{case.session}/file?path=README.md")["text"]
    case.kept["NEWS.md"] = "The README has a new line.\n"
    files = case.kept | {"README.md": f"{readme}\nIt needs only a shell.\n"}
    stage.standins.control("/forge/commit", repo=case.repo, branch="main", files=files)
    stage.act(case, "start")
    stage.wait(case, "waiting_input")

    case = stage.delivered("repairs-question")
    case.unanswered.append("greet.sh:9: warning SC2086")
    stage.standins.script("runner", {"text": "I cannot see why the check fails."})
    stage.on_pull(case, "checks", name="ci", conclusion="failure", output=case.unanswered[0])
    stage.wait(case, "waiting_input")


def verify_questions(stage: Stage) -> None:
    case = stage.approved("verify-question")
    proposal = calling("ask_user", question="May I check the syntax too?", verify=["sh -n greet.sh", "sh test.sh"])
    stage.script_work(case, 1, proposal)
    stage.act(case, "start")
    stage.wait_for_question(case, "verify")

    case = stage.planned("cannot-verify-question")
    api, path = stage.api(case), f"/sessions/{case.session}"
    plan = api.get(f"{path}/revisions/1")["plan"] | {"verify": ["no-such-program test.sh"]}
    api.post(f"{path}/revisions", {"base_revision": 1, "plan": plan})
    case.task = api.approve(stage.session(case))["id"]
    stage.wait_for_question(case, "cannot_verify")


def scope_question(stage: Stage) -> None:
    case = stage.approved("scope-question")
    # Its set-up leaves an entry in the warm cache.
    settings = 'scope = "ask"\nsetup = "touch ~/ready"\n'
    stage.standins.control("/forge/commit", repo=case.repo, branch="main", files={".planloop.toml": settings})
    option = r"""sed -i '4a [ "${1:-}" != --shout ] || { shift; sh "$0" "$@" | tr a-z A-Z; exit; }' greet.sh"""
    stage.script_work(case, 1, calling("Bash", command=option), {"text": "I added the option, and kept notes."})
    stage.act(case, "start")
    stage.wait_for_question(case, "scope")


def failed_proofs(stage: Stage) -> None:
    case = stage.delivered("proof-fails-on-base")
    stage.replace_commands(case, "false")
    stage.wait(case, "under_review", proof="fails_on_base")

    case = stage.delivered("proof-failed")
    stage.standins.script("runner", {"text": "The plan asks for that word."})
    stage.replace_commands(case, "! grep -q shout greet.sh")
    stage.wait(case, "waiting_input", proof="failed")


def reviews(stage: Stage) -> None:
    case = stage.delivered("checks-pending")
    stage.script_work(case, 1, {"text": "I wrote it down."})
    stage.on_pull(case, "comments", author="reviewer", body="/planloop write down what you did")
    stage.wait_for_run(case, 2, outcome="delivered")
    stage.on_pull(case, "checks", name="ci")
    stage.wait(case, "under_review", checks="pending")

    case = stage.delivered("checks-passed", MEMBER)
    stage.on_pull(case, "checks", name="ci", conclusion="success")
    stage.wait(case, "under_review", checks="passed")
    api = stage.api(case)
    api.post("/inbox/read", {"ids": [item["id"] for item in api.get("/inbox")["items"] if item["kind"] == "review"]})


def endless_feedback(stage: Stage) -> None:
    case = stage.delivered("feedback-question")
    for number in range(1, UNATTENDED_RUNS + 1):
        stage.on_pull(case, "comments", author="reviewer", body=f"/planloop add note {number}")
        stage.wait_for_run(case, number + 1, outcome="delivered")

    case.unanswered.append("add one last note")
    stage.on_pull(case, "comments", author="reviewer", body=f"/planloop {case.unanswered[0]}")
    stage.wait_for_question(case, "feedback")


def failures(stage: Stage) -> None:
    case = stage.approved("failed-budget")
    stage.script_work(case, RUN_ROUNDS)
    stage.act(case, "start")
    stage.wait_for_run(case, 1, outcome="budget")

    case = stage.approved("failed-undelivered")
    with stage.refusing(f"{case.repo}.git/git-receive-pack", 403):
        stage.act(case, "start")
        stage.wait_for_run(case, 1, outcome="undelivered")


def failed_follow_ups(stage: Stage) -> None:
    case = stage.delivered("follow-up-budget")
    case.unanswered.append("Document the exit statuses.")
    stage.script_work(case, RUN_ROUNDS)
    stage.act(case, "follow-up", text=case.unanswered[0])
    stage.wait_for_run(case, 2, outcome="budget")

    case = stage.delivered("review-model-error")
    case.unanswered += ["Please cover the empty name.", "Quote this variable."]
    stage.script_work(case, 1, {"status": 400, "error": "The model is being replaced"})
    line = {"path": "greet.sh", "line": 12, "body": case.unanswered[1]}
    stage.on_pull(
        case, "reviews", author="reviewer", state="CHANGES_REQUESTED", body=case.unanswered[0], comments=[line]
    )
    stage.wait_for_run(case, 2, outcome="failed")


def conflict(stage: Stage) -> None:
    case = stage.delivered("resolved-conflict")
    resolve = calling("Bash", command="sed -i -E '/^[<=>]{7}/d' README.md")
    stage.standins.script("runner", resolve, {"text": "I kept both sides."})
    stage.standins.control("/forge/commit", repo=case.repo, branch="main", files={"README.md": "Rewritten.\n"})
    stage.wait_for_run(case, 2, kind="resolve", outcome="delivered")
    stage.wait(case, "under_review", proof="passed")


def team(stage: Stage) -> None:
    case = stage.planned("shared")
    api, path = stage.api(case), f"/conversations/{case.conversation}"
    api.post("/me/tokens", {"name": "Editor", "kind": "mcp"})
    api.post("/admin/users", {"name": "linus"})
    checked(api.http.put(f"{path}/members/linus", json={"role": "reviewer"}))

    # The survey reads every answer as JSON, so that is what this file holds.
    attachment = api.post(f"{path}/attachments?name=sample.json", {"name": "Ada"})
    stage.standins.script("chat", {"text": "I have read it."})
    sent = api.post(f"{path}/messages", {"text": "A sample.", "client_id": "sample", "attachments": [attachment["id"]]})
    api.wait_for_turn(case.conversation, sent["seq"])


def endings(stage: Stage) -> None:
    case = stage.planned("cancelled-session")
    case.unfinished = False
    stage.api(case).post(f"/sessions/{case.session}/cancel")

    case = stage.delivered("completed")
    case.unfinished = False
    stage.on_pull(case, "close", merge=True)
    stage.wait(case, "completed")

    case = stage.delivered("cancelled-task")
    case.unfinished = False
    stage.act(case, "cancel")
    stage.wait(case, "cancelled")


def work_in_hand(stage: Stage) -> None:
    """Comes after the other tasks, because it pauses the queues: each one holds the work that is started after it."""
    running = stage.approved("run-running")
    delivering = stage.approved("run-delivering")
    queued = stage.approved("run-queued")
    preparing = stage.approved("run-preparing")
    approving = stage.planned("approving")
    unread = stage.delivered("unread-comment")
    proving = stage.delivered("proof-queued")
    stage.wait_until_idle()

    stage.pause("forge")
    stage.api(approving).post(f"/sessions/{approving.session}/approve", {"revision": 1, "start": True})
    stage.act(delivering, "start")
    stage.wait_for_run(delivering, 1, state="delivering")

    stage.standins.script("runner", calling("start_step", step_number=1), {"text": "Let me see.", "hold": True})
    stage.act(running, "start")
    stage.wait_for_run(running, 1, state="running", rounds=2)

    stage.pause("runs")
    stage.act(queued, "start")
    stage.wait_for_run(queued, 1, state="queued")
    stage.replace_commands(proving, "sh test.sh", "sh -n greet.sh")
    stage.wait(proving, "under_review", proof="pending")

    stage.pause("repos")
    stage.act(preparing, "start")

    unread.unanswered.append("mention the option in the header")
    stage.on_pull(unread, "comments", author="reviewer", body=f"/planloop {unread.unanswered[0]}")

    stage.ask_for_plan(stage.conversation("cloning"))


def notification_target(stage: Stage) -> None:
    """Comes after all that could be sent to it. A restored installation does not allow its host."""
    target = {"kind": "webhook", "url": f"{stage.standins.url}/hook"}
    checked(stage.users[MEMBER].http.put("/me/notifications", json={"targets": [target]}))
