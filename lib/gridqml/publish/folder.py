"""The output folder. A build replaces only the files that a build made."""

import fnmatch
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gridqml.publish import BookError
from gridqml.runtime.fingerprint import digest


class Folder:
    """Moves finished files into place, and lists them in ``.gridqml/made.json``.

    Attributes:
        scratch: An empty folder for work in progress.
        cache: Where chapters may keep what they share.
    """

    def __init__(self, path: Path) -> None:
        self.path, hidden = path, path / ".gridqml"
        self.scratch, self.cache, self._list = (
            hidden / "scratch",
            hidden / "cache",
            hidden / "made.json",
        )
        self._replaced, self._checksums = hidden / "replaced", hidden / "seals"
        try:
            self._made = set(json.loads(self._list.read_bytes())) if self._list.exists() else set()
        except (ValueError, TypeError):
            raise BookError(
                f"{self._list} is damaged, so a build cannot tell its files from yours. "
                f"Remove {path}, or choose another folder with --out."
            ) from None
        self._checksums.mkdir(exist_ok=True)
        if self._replaced.exists():  # a build was killed between the two moves of `_swap`
            for old in self._replaced.iterdir():
                if not (home := path / old.name.replace("%", "/")).exists():
                    old.rename(home)
        for leftover in (self._replaced, self.scratch):
            _remove(leftover)
            leftover.mkdir()

    def note_origin(self, key: str, *names: str) -> str:
        """Store and return a checksum of these files and folders, and of their inputs' ``key``."""
        checksum = self._checksum_of(key, names)
        (self._checksums / Path(names[0]).name).write_text(checksum, "utf-8")
        return checksum

    def verify(self, key: str, *names: str) -> str | None:
        """The checksum from ``note_origin``, or None if the key or any of the files has changed."""
        with suppress(OSError):
            stored = (self._checksums / Path(names[0]).name).read_bytes()
            if stored == self._checksum_of(key, names).encode():
                return stored.decode()
        return None

    def imports(self, name: str) -> Path:
        """Where to keep what a notebook imported."""
        return self._checksums / f"{Path(name).name}.imports"

    def keep_cache(self, name: str) -> None:
        """Remove everything from the cache but the folder of this name."""
        for path in set(self.cache.glob("*")) - {self.cache / name}:
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()

    def names(self, under: str) -> set[str]:
        """The files and folders that builds made directly in this folder."""
        return {name.split("/")[1] for name in self._made if name.startswith(f"{under}/")}

    def reserve(self, names: Iterable[str]) -> None:
        """Refuse to go on if someone else's file is where one of these must go."""
        for name in names:
            path = self.path / name
            blocked = [p for p in Path(name).parents[:-1] if _not_a_folder(self.path / p)]
            if blocked or path.is_symlink() or (path.exists() and name not in self._made):
                theirs = self.path / (blocked[0] if blocked else name)
                raise BookError(
                    f"{theirs} was not made by a build, and would be overwritten. "
                    "Move it, or choose another folder with --out."
                )

    def put(self, name: str, new: Path | None) -> None:
        """Replace a file or a folder by ``new``, or remove it. Others' files in a folder stay."""
        old, target = self._under(name), self.path / name
        if new is None:
            for made in old:
                (self.path / made).unlink(missing_ok=True)
            if target.is_dir() and not any(target.iterdir()):
                target.rmdir()
            for note in (self._checksums / target.name, self.imports(target.name)):
                note.unlink(missing_ok=True)
            self._record(self._made - old)
            return
        fresh = {f"{name}/{file}" for file in _files(new)} if new.is_dir() else {name}
        self.reserve(fresh)
        self._record(self._made | fresh)
        target.parent.mkdir(exist_ok=True)
        if target.is_dir():
            self._swap(name, new)
        else:
            new.replace(target)
        self._record(self._made - old | fresh)

    def write(self, name: str, text: str) -> None:
        """Replace one file, all at once."""
        (self.scratch / "text").write_text(text, "utf-8")
        self.put(name, self.scratch / "text")

    def _under(self, name: str) -> set[str]:
        return {made for made in self._made if made == name or made.startswith(f"{name}/")}

    def _checksum_of(self, key: str, names: Iterable[str]) -> str:
        files = sorted(file for name in names for file in self._under(name))
        return digest(key, files, *(self.path / file for file in files))

    def _swap(self, name: str, new: Path) -> None:
        target, old = self.path / name, self._replaced / name.replace("/", "%")
        ours = {folder for made in self._under(name) for folder in (self.path / made).parents}
        paths = [(path, new / path.relative_to(target)) for path in sorted(target.rglob("*"))]
        for path, copy in paths:
            if path.is_dir() and not path.is_symlink():
                if path not in ours:
                    copy.mkdir(parents=True, exist_ok=True)
            elif path.relative_to(self.path).as_posix() not in self._made:
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, copy, follow_symlinks=False)
        for path, copy in [*reversed(paths), (target, new)]:
            if copy.exists() and not path.is_symlink() and path.is_dir() == copy.is_dir():
                shutil.copymode(path, copy)
        try:
            target.rename(old)
            new.rename(target)
        finally:
            if not target.exists():
                old.rename(target)
        _remove(old)

    def _record(self, made: set[str]) -> None:
        self._made = made
        (self.scratch / "made.json").write_text(json.dumps(sorted(made)), "utf-8")
        (self.scratch / "made.json").replace(self._list)


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return [path.relative_to(folder).as_posix() for path in paths]


def _remove(folder: Path) -> None:
    """Remove a folder of our own, even if it holds copies of read-only folders."""
    for parent, _, _ in os.walk(folder):
        Path(parent).chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _not_a_folder(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def holds_book(path: Path) -> bool:
    """Whether a build left more than one chapter, or the book's own pages, in a folder."""
    with suppress(OSError, ValueError, TypeError):
        made = json.loads((path / ".gridqml" / "made.json").read_bytes())
        return len(fnmatch.filter(made, "notebooks/*")) > 1 or bool(
            fnmatch.filter(made, "html/book/*.html")
        )
    return False


def unfinished(path: Path) -> bool:
    """Whether the latest build into a folder failed, was stopped or is still running."""
    return (path / ".gridqml" / "scratch").exists()


@contextmanager
def open_folder(path: Path) -> Iterator[Folder]:
    """Hold an output folder for one build."""
    try:
        (path / ".gridqml").mkdir(parents=True, exist_ok=True)
        (path / ".gridqml" / ".gitignore").write_text("*\n", "utf-8")
        lock = FileLock(path / ".gridqml" / "lock").acquire(timeout=0)
    except Timeout:
        raise BookError(f"Another build is writing to {path}. Wait, or use --out.") from None
    except OSError as error:
        raise BookError(f"Cannot write to {path}: {error.strerror}.") from None
    with lock:
        folder = Folder(path.resolve())
        yield folder
        shutil.rmtree(folder.scratch)
