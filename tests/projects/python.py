"""pluggy, whose build asks git for its version. pytest itself refuses to be installed beside too old a one."""

from projects.project import Insertion, Project, example
from rig.clone import Clone
from rig.releases import Release, from_pypi

RELEASE = Release(from_pypi, "pluggy", "1.6.0", "7dcc130b76258d33b90f61b658791dede3486c3e6bfb003ee5c9bfb396dd22f3")
# What building the release added. setuptools-scm would take the version from these if git had none.
GENERATED = ("PKG-INFO", "setup.cfg", "src/pluggy/_version.py", "src/pluggy.egg-info/")
REQUIREMENTS = b"""\
iniconfig==2.1.0
packaging==25.0
pygments==2.19.1
pytest==8.3.5
setuptools==80.9.0
setuptools-scm==8.3.1
"""
TEST_COUNT = 124

METHOD = '''\
    def removeprocessor(self, tags: str) -> None:
        """Undo :meth:`setprocessor` for colon-separated tags."""
        del self._tags2proc[tuple(tags.split(":"))]

'''

TEST = """\
def test_removeprocessor(rootlogger: TagTracer) -> None:
    out = []
    rootlogger.setprocessor("1", lambda tags, args: out.append(args))
    rootlogger.get("1")("seen")
    rootlogger.removeprocessor("1")
    rootlogger.get("1")("not seen")
    assert out == [("seen",)]


"""


def write_history(clone: Clone) -> None:
    """The release's tag, and two commits after it."""
    source = {path: content for path, content in RELEASE.files().items() if not path.startswith(GENERATED)}
    clone.commit("Release", source)
    clone.git("tag", "--annotate", "--message", "Release", RELEASE.version)
    clone.commit("Pin the tools", {"requirements-dev.txt": REQUIREMENTS})
    clone.commit("Set up planloop", example("python"))


PROJECT = Project(
    name="pluggy",
    write_history=write_history,
    title="Let a trace processor be removed",
    insertions=[
        Insertion("src/pluggy/_tracing.py", METHOD, "    def setwriter(self, writer: _Writer | None) -> None:"),
        Insertion("testing/test_tracer.py", TEST, "def test_setprocessor(rootlogger: TagTracer) -> None:"),
    ],
    check="""~/venv/bin/python -c 'import pluggy; print("Built as", pluggy.__version__)'""",
)
