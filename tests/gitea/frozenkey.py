"""The stand-in model's script for adding `frozenkey` to cachetools.

Its first attempt passes the project's tests, but breaks one of its lint rules and overlooks sets.
"""

from gitea.real_project import TEST_COMMAND
from rig import Json
from rig.replies import call, edit, insert, planned_step, worked_step

KEYS, TESTS, DOCS = "src/cachetools/keys.py", "tests/test_keys.py", "docs/index.rst"
TITLE = "Add frozenkey, a key function for unhashable arguments"
SUMMARY = "`frozenkey` lets a cached function take lists and dicts, by freezing them before they are hashed."
RISK = "Freezing copies each container on every call."

# From the summaries of the later runs, whose first lines become their commits' subjects.
REPAIR_SUBJECT = "Recognise dicts with isinstance"
REPAIR_REASON = "The lint rules forbid comparing types."
FOLLOW_UP_SUBJECT = "Freeze sets too"

# Lines of the release, which the plan quotes and the edits look for.
EXPORTS = '__all__ = ("hashkey", "methodkey", "typedkey", "typedmethodkey")'
NEXT_FUNCTION = "def methodkey(self, *args, **kwargs):"
NEXT_TEST = "    def test_addkeys(self, key=cachetools.keys.hashkey):"
NEXT_ENTRY = ".. autofunction:: methodkey"

TYPE_COMPARISON = "    if type(value) == dict:"
INSTANCE_CHECK = "    if isinstance(value, dict):"
LIST_CASE = "    if isinstance(value, list):"
SET_CASE = "    if isinstance(value, set):\n        return frozenset(value)"

FUNCTION = f'''\
def _freeze(value):
{TYPE_COMPARISON}
        return (dict, frozenset((k, _freeze(v)) for k, v in value.items()))
{LIST_CASE}
        return (list, tuple(_freeze(v) for v in value))
    return value


def frozenkey(*args, **kwargs):
    """Return a cache key for arguments that may be mutable containers."""
    kwargs = {{k: _freeze(v) for k, v in kwargs.items()}}
    return hashkey(*map(_freeze, args), **kwargs)


'''

TEST = """\
    def test_frozenkey(self, key=cachetools.keys.frozenkey):
        self.assertEqual(hash(key([1], x={"a": [2]})), hash(key([1], x={"a": [2]})))
        self.assertEqual(key({"a": 1, "b": 2}), key({"b": 2, "a": 1}))
        self.assertNotEqual(key([1, 2]), key([2, 1]))
        self.assertNotEqual(key([1, 2]), key((1, 2)))

"""

SET_TEST = """\
    def test_frozenkey_sets(self, key=cachetools.keys.frozenkey):
        self.assertEqual(hash(key({1, 2})), hash(key({2, 1})))

"""

ENTRY = """\
.. autofunction:: frozenkey

   This function is similar to :func:`hashkey`, but also accepts mutable
   containers, whose present contents become part of the key.

"""


def planning(repo_url: str) -> list[Json]:
    plan = {
        "title": TITLE,
        "summary": SUMMARY,
        "steps": [
            planned_step("Add `frozenkey` on top of `hashkey`, and export it.", KEYS, 3, EXPORTS),
            planned_step("Test it beside the other key functions.", TESTS, 75, NEXT_TEST),
            planned_step("List it in the manual.", DOCS, 583, NEXT_ENTRY),
        ],
        "risks": [RISK],
        "verify": [TEST_COMMAND],
    }
    return [
        {"calls": [call("start_planning", repo_url=repo_url, task_description=TITLE)]},
        {"calls": [call("Grep", pattern="typedmethodkey")]},
        {"calls": [call("Read", file_path=path) for path in (KEYS, TESTS, DOCS)]},
        {"calls": [call("propose_plan", **plan)]},
        {"text": "Here is the plan."},
    ]


def implementation() -> list[Json]:
    export = edit(KEYS, EXPORTS, EXPORTS.replace("(", '("frozenkey", '))
    return [
        {"calls": [call("Read", file_path=path) for path in (KEYS, TESTS, DOCS)]},
        worked_step(1, export, insert(KEYS, FUNCTION, before=NEXT_FUNCTION)),
        worked_step(2, insert(TESTS, TEST, before=NEXT_TEST), call("Bash", command=TEST_COMMAND)),
        worked_step(3, insert(DOCS, ENTRY, before=NEXT_ENTRY)),
        {"text": "I added `frozenkey`, with a test and an entry in the manual."},
    ]


def repair() -> list[Json]:
    return [
        {"calls": [call("Read", file_path=KEYS)]},
        {"calls": [edit(KEYS, TYPE_COMPARISON, INSTANCE_CHECK)]},
        {"text": f"{REPAIR_SUBJECT}\n\n{REPAIR_REASON}"},
    ]


def follow_up() -> list[Json]:
    return [
        {"calls": [call("Read", file_path=path) for path in (KEYS, TESTS)]},
        {"calls": [insert(KEYS, f"{SET_CASE}\n", before=LIST_CASE), insert(TESTS, SET_TEST, before=NEXT_TEST)]},
        {"text": f"{FOLLOW_UP_SUBJECT}\n\nA set becomes a frozenset, and a new test covers that."},
    ]
