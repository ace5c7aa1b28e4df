"""Conversations on a line. Gitea has no replies: comments on the same line of the same file form one."""

from gitea.repository import Repository, sample
from gitea.tasks import last_assignment, runs, task_under_review, wait_for_a_whole_poll, wait_for_run

PATH, LINE = "greet.sh", 5
SUGGESTION = "Say in a comment that shouting is off by default."
ELSEWHERE = "This could be a case statement."
CONSENT = "yes, do that"
SUMMARY = "Note that shouting is off by default"


def test_a_maintainers_yes_to_a_bot_is_carried_out_and_answered_in_the_thread(api, users, standins):
    # The bot may only read, so its own comments ask for nothing.
    bot = users.reader
    repo = Repository(users.owner, sample(), planloop="write", writer="write", reader="read")
    task = task_under_review(api, repo)

    # The run changes the line, so the conversation is outdated by the time of the answer.
    edit = {"name": "Bash", "input": {"command": f"sed -i '{LINE}s/$/ # Off by default./' {PATH}"}}
    standins.script("runner", {"calls": [edit]}, {"text": SUMMARY}, when=CONSENT)
    repo.review(task, bot, "COMMENT", "", on_line(LINE, SUGGESTION), on_line(LINE + 1, ELSEWHERE))
    repo.review(task, users.writer, "COMMENT", "", on_line(LINE, CONSENT))

    run = wait_for_run(api, task, 2)
    assert (run["kind"], run["commit"]) == ("follow_up", repo.head(task))
    assignment = last_assignment(standins)
    for part in f"{PATH}:{LINE}", "shout=false", SUGGESTION, CONSENT:
        assert part in assignment
    assert ELSEWHERE not in assignment

    wait_for_a_whole_poll(api, repo, task)
    assert len(runs(api, task)) == 2
    thread = repo.thread(task, PATH, LINE)
    assert [comment["user"]["login"] for comment in thread] == ["reader", "writer", "planloop"]
    assert SUMMARY in thread[-1]["body"]
    assert [comment["body"] for comment in repo.thread(task, PATH, LINE + 1)] == [ELSEWHERE]
    (reply,) = repo.replies(task)
    assert run["commit"][:7] in reply


def on_line(line, body):
    return {"path": PATH, "new_position": line, "body": body}
