"""Notifications, as a subscriber of a real ntfy server gets them."""

from base64 import b64encode

import pytest

from gitea.ntfy import running_ntfy
from gitea.repository import Repository, sample
from rig import checked, wait_for
from rig.replies import call

TARGETS = "/me/notifications"
QUESTION = "Should “Grüße” become “GRÜSSE”?\nIt has 100% & more of the trouble."


@pytest.fixture(scope="module")
def ntfy(tmp_path_factory):
    with running_ntfy(tmp_path_factory.mktemp("ntfy")) as ntfy:
        yield ntfy


@pytest.fixture(scope="module")
def ada(server):
    """A user of her own, so that no other test's inbox items are sent."""
    with server.api(server.create_token("ada")) as ada:
        yield ada


def set_targets(api, *urls):
    checked(api.http.put(TARGETS, json={"targets": [{"kind": "ntfy", "url": url} for url in urls]}))


def shown(message):
    return message["title"], message["message"], message["click"]


def test_the_test_button_gets_through_with_an_access_token_and_says_why_not_without(server, ada, ntfy):
    in_query = b64encode(f"Bearer {ntfy.token}".encode()).decode().rstrip("=")
    urls = [
        f"http://:{ntfy.token}@{ntfy.address}/as-password",
        f"http://{ntfy.address}/in-query?auth={in_query}",
        f"http://{ntfy.address}/no-token",
        f"http://:tk_{'0' * 29}@{ntfy.address}/wrong-token",
    ]
    set_targets(ada, *urls)
    ada.post(f"{TARGETS}/test")

    wait_for("each to be tried", lambda: not any(target["pending"] for target in ada.get(TARGETS)["targets"]))
    errors = {target["url"]: target["last_error"] for target in ada.get(TARGETS)["targets"]}
    assert [errors[url] for url in urls] == [None, None, "It answered 403 Forbidden.", "It answered 401 Unauthorized."]
    for topic in "as-password", "in-query":
        (message,) = ntfy.messages(topic, 1)
        assert (message["title"], message["click"]) == ("A test from planloop", f"{server.url}/inbox")
    assert ntfy.token not in server.output()
    assert in_query not in server.output()


def test_a_plan_and_a_question_arrive_with_their_titles_and_links(server, users, standins, ada, ntfy):
    set_targets(ada, f"http://:{ntfy.token}@{ntfy.address}/inbox")
    repo = Repository(users.owner, sample(), planloop="write")
    title = f"Add a --shout option ({repo.name})"

    session = ada.proposed_plan(repo.url)
    (plan,) = ntfy.messages("inbox", 1)
    link = f"{server.url}/conversations/{session['conversation_id']}"
    assert shown(plan) == (title, "Revision 1 waits for your approval.", link)

    standins.script("runner", {"calls": [call("ask_user", question=QUESTION)]})
    task = ada.approve(session)
    _, question = ntfy.messages("inbox", 2)
    assert shown(question) == (title, QUESTION, f"{server.url}/tasks/{task['id']}")
