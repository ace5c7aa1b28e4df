"""LFS files and a private submodule. The real git-lfs writes the repository and reads the result."""

import hashlib
import random

from gitea.repository import Repository, sample
from gitea.tasks import wait_for_run
from rig.clone import Clone
from rig.replies import call, planned_step, worked_step

KEPT, CHANGED, ADDED = "assets/kept.bin", "assets/changed.bin", "assets/added.bin"
KEPT_CONTENT = random.Random(1).randbytes(3_000_000)
OLD_CONTENT = random.Random(2).randbytes(200_000)
MOTTO = b"Only the submodule says this.\n"
ATTRIBUTES = "*.bin filter=lfs diff=lfs merge=lfs -text"

TITLE = "Stamp the assets with the motto"
STAMP = f"cat vendor/words/motto.txt >> {CHANGED} && cat vendor/words/motto.txt {KEPT} > {ADDED}"
EXPECTED = {KEPT: KEPT_CONTENT, CHANGED: OLD_CONTENT + MOTTO, ADDED: MOTTO + KEPT_CONTENT}


def test_a_run_reads_and_writes_lfs_files_and_reads_a_private_submodule(api, users, standins, tmp_path):
    repo = repository_with_assets(users, tmp_path / "author")
    standins.script("chat", *planning(repo), when=TITLE)
    standins.script("runner", worked_step(1, call("Bash", command=STAMP)), {"text": "Stamped."}, when=TITLE)
    conversation = api.new_conversation()
    api.say(conversation, f"{TITLE}, in {repo.url}")
    (session,) = api.sessions(conversation)

    task = api.approve(session)
    run = wait_for_run(api, task, 1)
    assert [check["exit_code"] for check in run["verify"]] == [0, 0, 0]
    # The proof's sandbox gets the new content from Gitea.
    task = api.wait_for_proof(task["id"])
    assert task["proof"] == "passed", api.task_log(task["id"])

    reader = lfs_clone(repo, tmp_path / "reader")
    reader.check_out(task["branch"])
    assert {path: digest((reader.root / path).read_bytes()) for path in EXPECTED} == {
        path: digest(content) for path, content in EXPECTED.items()
    }
    assert reader.git("diff", "--name-status", "origin/main").splitlines() == [f"A\t{ADDED}", f"M\t{CHANGED}"]
    for path, content in EXPECTED.items():
        assert f"oid sha256:{digest(content)}\nsize {len(content)}" in reader.git("cat-file", "blob", f"HEAD:{path}")
    assert reader.git("status", "--porcelain") == ""
    reader.git("lfs", "fsck")


def repository_with_assets(users, folder):
    words = Repository(users.owner, {"motto.txt": MOTTO}, planloop="read")
    repo = Repository(users.owner, sample(), planloop="write")
    author = lfs_clone(repo, folder)
    author.check_out("main")
    author.git("submodule", "add", f"../{words.name.partition('/')[2]}.git", "vendor/words")
    author.commit(
        "Add assets", {".gitattributes": f"{ATTRIBUTES}\n".encode(), KEPT: KEPT_CONTENT, CHANGED: OLD_CONTENT}
    )
    author.git("push", "origin", "main")
    assert author.git("lfs", "ls-files", "--name-only").splitlines() == [CHANGED, KEPT]
    return repo


def lfs_clone(repo, folder):
    clone = Clone(folder, f"{repo.url}.git", repo.owner.token)
    clone.git("lfs", "install")
    return clone


def planning(repo):
    step = planned_step("Add the motto to one asset, and to a copy of the other.", ".gitattributes", 1, ATTRIBUTES)
    step["files"] = [{"path": CHANGED, "action": "modify"}, {"path": ADDED, "action": "create"}]
    verify = [f"echo '{digest(content)}  {path}' | sha256sum --check" for path, content in EXPECTED.items()]
    return [
        {"calls": [call("start_planning", repo_url=repo.url, task_description=TITLE)]},
        {"calls": [call("Read", file_path=".gitattributes")]},
        {"calls": [call("propose_plan", title=TITLE, summary="Stamps two assets.", steps=[step], verify=verify)]},
        {"text": "Here is the plan."},
    ]


def digest(content):
    return hashlib.sha256(content).hexdigest()
