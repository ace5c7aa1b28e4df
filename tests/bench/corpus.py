"""Real source code for the repositories that are searched."""

import random
import re
from pathlib import Path

SUFFIXES = {".rs", ".c", ".h", ".cc", ".cpp", ".go", ".java", ".js", ".ts", ".py", ".rb", ".md", ".toml"}
LARGEST_FILE = 1_000_000

Files = dict[str, str]


def sample(folder: Path, size: int) -> Files:
    """At least `size` bytes of text files in a fixed random order. No two are alike, since git would store one."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES)
    random.Random(1).shuffle(paths)
    files: Files = {}
    seen, total = set(), 0
    for path in paths:
        name = path.relative_to(folder).as_posix()
        is_plain = re.fullmatch(r"[\w+.-]+(/[\w+.-]+)*", name, re.ASCII) and "/." not in f"/{name}"
        if not is_plain or not path.is_file() or path.stat().st_size > LARGEST_FILE:
            continue
        text = path.read_bytes().decode(errors="replace")
        if "\0" not in text and text not in seen:
            seen.add(text)
            files[name] = text
            total += len(text.encode())
            if total >= size:
                return files
    raise ValueError(f"{folder} has {total} bytes of source, and {size} are needed: name another with --corpus")


def tenths(files: Files) -> list[Files]:
    """Dealt by size, so that they are alike in bytes too."""
    items = sorted(files.items(), key=lambda item: len(item[1]))
    return [dict(items[start::10]) for start in range(10)]


def size_of(files: Files) -> int:
    return sum(len(text.encode()) for text in files.values())
