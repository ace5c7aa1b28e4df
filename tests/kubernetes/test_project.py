"""One task on a project that describes its own runs, through the Job of its run and that of its proof."""

from types import SimpleNamespace

import pytest

from .project import Project, pointer
from .release import bash

REPO = "test/project"
NEW_LOGO = b"new logo\n"


@pytest.fixture(scope="module")
def done(release, tmp_path_factory):
    project = Project(release.standins, REPO, tmp_path_factory.mktemp("project"))
    command = "sh describe.sh; sh environments.sh; echo new logo > logo.bin"
    with release.watching_tokens() as tokens:
        task = release.proved(release.start_on(REPO, bash(command), {"text": "Done."}))
        by_job = [tokens()[job] for job in release.job_names(task["id"])]
    run_log, proof_log = release.api.task_log(task["id"]).split("[Proof: ")
    return SimpleNamespace(project=project, task=task, tokens=by_job, run_log=run_log, proof_log=proof_log)


def test_both_jobs_have_the_history_the_tag_the_submodule_and_the_lfs_content(done):
    assert "Project: v1.0, 3 commits, a library, old logo\n" in done.run_log
    assert "Project: v1.0, 4 commits, a library, new logo\n" in done.proof_log


def test_the_changed_lfs_file_is_pushed_as_lfs_and_proved(release, done):
    clone = done.project.clone
    clone.check_out(done.task["branch"])
    assert clone.git("diff", "--name-only", "main") == "logo.bin"
    assert (clone.root / "logo.bin").read_text() == pointer(NEW_LOGO)
    assert done.project.lfs("GET", NEW_LOGO) == NEW_LOGO

    proof = release.api.get(f"/tasks/{done.task['id']}/progress")["conformance"]["proof"]
    assert proof["commit"] == clone.git("rev-parse", "HEAD")
    results = {each["command"]: each["exit_code"] for each in proof["commands"]}
    assert results == {"sh test.sh": 0, "sh describe.sh": 0, "sh environments.sh": 0}


def test_a_later_run_starts_from_what_the_first_set_up_left_until_that_is_cleared(release, done):
    def entries():
        return [each["entries"] for each in release.api.get("/admin/warm-caches")["items"] if each["repo"] == REPO]

    assert "Set-up builds\n" in done.run_log
    assert "Saved 1 MB to the warm cache" in done.run_log
    assert "Set-up builds\n" in done.proof_log

    release.standins.script("runner", {"text": "All is well."})
    release.api.post(f"/tasks/{done.task['id']}/follow-up", {"text": "Look it over."})
    release.api.wait_for_task(done.task["id"], "under_review", timeout=180)
    assert "Set-up finds 91: 7 13\n" in release.api.task_log(done.task["id"]).split("Restored the warm cache")[1]

    assert entries() == [1]
    release.api.http.delete("/admin/warm-caches", params={"repo": REPO}).raise_for_status()
    assert entries() == []


def test_no_command_of_either_job_finds_a_token_in_any_process(done):
    assert len(set(done.tokens)) == 2
    # The set-up and a verify command look in both Jobs, and the model's command in the first.
    for log, looks in (done.run_log, 3), (done.proof_log, 2):
        assert log.count("Closed: /planloop/runner") == looks
        assert "NUMBER=91" in log
        assert [text for text in ["PLANLOOP_RUN_TOKEN", *done.tokens] if text in log] == []
