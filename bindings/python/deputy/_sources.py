"""The files that a result was made from, known by identity, since they may be renamed before it is saved."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ._backends import File


@dataclass(frozen=True)
class Source:
    """A file as it was when it was read."""

    path: Path
    status: os.stat_result
    reason: str
    """Why it may not be replaced."""

    def is_at(self, path: File) -> bool:
        """A new file may get a deleted one's inode, so its time or its name must agree as well."""
        try:
            found = Path(path).stat()
            is_unchanged = found.st_mtime_ns == self.status.st_mtime_ns
            return os.path.samestat(found, self.status) and (is_unchanged or self.path.samefile(path))
        except OSError:
            return False


def sources(files: Iterable[File], reason: str = "the model was made from it") -> list[Source]:
    """Leaves out those that are absent, which reading them reports."""
    paths = [Path(os.fsdecode(file)).absolute() for file in files]
    return [Source(path, path.stat(), reason) for path in paths if path.exists()]
