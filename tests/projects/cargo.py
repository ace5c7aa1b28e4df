"""globset, from ripgrep. Its release has a lock file, with a regular expression engine and serde among much else."""

from projects.project import Insertion, Project, example
from rig.clone import Clone
from rig.releases import Release, from_crates_io

RELEASE = Release(
    from_crates_io, "globset", "0.4.22", "71217a07f20b48b4938c14203b77b610f8a7fa6762c3f75394a10c5f31e5aee0"
)
TEST_COUNT = 351
DOC_TEST_COUNT = 5

METHOD = """\
    /// Remove every pattern that has been added so far.
    pub fn clear(&mut self) -> &mut GlobSetBuilder {
        self.pats.clear();
        self
    }

"""

TEST = """\
    #[test]
    fn clear_forgets_patterns() {
        let mut builder = GlobSetBuilder::new();
        builder.add(Glob::new("*.c").unwrap()).clear();
        assert!(builder.build().unwrap().is_empty());
    }

"""


def write_history(clone: Clone) -> None:
    clone.commit("Release", RELEASE.files() | {".gitignore": b"/target\n"})
    clone.commit("Set up planloop", example("cargo"))


PROJECT = Project(
    name="globset",
    write_history=write_history,
    title="Let a builder be cleared",
    insertions=[
        Insertion("src/lib.rs", METHOD, "    /// Add a new pattern to this set."),
        Insertion("src/lib.rs", TEST, """    // This tests that regex matching doesn't "remember" the results of"""),
    ],
    check="cargo test --locked --lib clear_forgets_patterns",
)
