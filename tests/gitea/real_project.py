"""cachetools, a small library with a unittest suite."""

from rig.releases import Release, from_pypi

RELEASE = Release(from_pypi, "cachetools", "5.5.2", "1a661caa9175d26759571b2e19580f9d6393969e5dfca11fdb1f947a23e640d4")
# The release has no .gitignore, so bytecode would be committed.
TEST_COMMAND = "PYTHONPATH=src python3 -B -m unittest"
TEST_COUNT = 216
