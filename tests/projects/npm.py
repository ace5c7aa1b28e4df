"""fastq, whose `npm test` lints, runs its tape suite and demands full coverage."""

import json
from pathlib import Path

from projects.project import Insertion, Project, example
from rig.clone import Clone
from rig.releases import Release, from_npm

RELEASE = Release(from_npm, "fastq", "1.19.1", "42b4c40f6c3f85e08ecb579bb34721281dd699fc78a363614040271b18335813")
# From `npm install --package-lock-only --omit-lockfile-registry-resolved` in the release, which has no lock file.
LOCK_FILE = Path(__file__).with_name("fastq-lock.json")
# tape counts assertions.
TEST_COUNT = 226

METHOD = """\
  function size () {
    return _running + self.length()
  }

"""

TEST = """\
test('size', function (t) {
  t.plan(2)

  var queue = buildQueue(function (arg, cb) { setImmediate(cb) }, 1)
  queue.drain = function () {
    t.equal(queue.size(), 0)
  }

  queue.push(1)
  queue.push(2)
  t.equal(queue.size(), 2)
})

"""


def lock_file() -> bytes:
    """With each package's address, as a lock file usually has. Without it, npm first fetches a list of versions."""
    lock = json.loads(LOCK_FILE.read_text())
    for path, package in lock["packages"].items():
        if name := path.rpartition("node_modules/")[2]:
            archive = f"{name.rpartition('/')[2]}-{package['version']}.tgz"
            package["resolved"] = f"https://registry.npmjs.org/{name}/-/{archive}"
    return json.dumps(lock, indent=2).encode()


def write_history(clone: Clone) -> None:
    unpublished = {".gitignore": b"node_modules\n.nyc_output\n", "package-lock.json": lock_file()}
    clone.commit("Release", RELEASE.files() | unpublished)
    clone.commit("Set up planloop", example("npm"))


PROJECT = Project(
    name="fastq",
    write_history=write_history,
    title="Count the running and the waiting tasks together",
    insertions=[
        Insertion("queue.js", METHOD, "  function getQueue () {"),
        Insertion("queue.js", "    size: size,\n", "    getQueue: getQueue,"),
        Insertion("test/test.js", TEST, "test('worker execution', function (t) {"),
    ],
    check="node --check queue.js",
)
