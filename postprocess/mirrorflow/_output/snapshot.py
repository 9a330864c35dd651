"""A folder's files as they were when it was opened, whatever is written there afterwards."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from mirrorflow._errors import ResultError

NAMES = (
    *("summary.json", "case.toml", "density.pvd", "prediction.pvd", "particles.pvd"),
    *("history.csv", "errors.csv", "examples.csv", "members.csv"),
    *("convergence.csv", "comparison.csv", "sweep.csv", "descent.csv"),
)
MOST_BYTES = 2**28  # that one result holds in memory. Its other files are read when needed

Stamp = tuple[int, int, int]


def frame_of(listed: str) -> str:
    """The file of a whole frame, of which a .pvd file may list the pieces."""
    return re.sub(r"(_\d{6})_\d+\.(vt[sp])$", r"\1.p\2", listed)


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@dataclass(frozen=True, eq=False)
class Snapshot:
    folder: Path
    _stamps: dict[Path, Stamp | None]
    _contents: dict[Path, bytes]

    @classmethod
    def of(cls, folder: Path, members: bool = False) -> "Snapshot":
        """With `members`, also the files of the folders in it."""
        files, room = cls(folder, {}, {}), MOST_BYTES
        inner = [path for path in folder.iterdir() if path.is_dir()] if members else []
        for path in (each / name for each in (folder, *inner) for name in NAMES):
            stamp = files._stamps[path] = _stamp(path)
            if stamp is None or not path.is_file() or (stamp[1] > room and path.suffix == ".csv"):
                continue
            content = files._contents[path] = path.read_bytes()
            room -= len(content)
            if path.suffix == ".pvd":
                for name in re.findall(r'file="([^"\0]*)"', content.decode(errors="replace")):
                    frame = path.parent / frame_of(name)
                    files._stamps[frame] = _stamp(frame)
        return files

    def within(self, member: str) -> "Snapshot":
        return replace(self, folder=self.folder / member)

    def has(self, name: str) -> bool:
        return self._stamps.get(self.folder / name) is not None

    def unchanged(self, name: str | Path) -> Path:
        """The path of a file that is still the one that was there."""
        path = self.folder / name
        if _stamp(path) != self._stamps.get(path):
            raise ResultError(
                f"{path} has been replaced or removed since this result was opened. Give each run "
                "its own folder, or load the folder again for what it holds now"
            )
        return path

    def version(self, name: str) -> Stamp | None:
        """What tells that file from an earlier or a later one of its name."""
        return self._stamps[self.unchanged(name)]

    def read(self, name: str) -> bytes:
        held = self._contents.get(self.folder / name)
        return self.unchanged(name).read_bytes() if held is None else held
