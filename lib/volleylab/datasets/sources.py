"""A file, a folder, a zip and an upload, all seen as named streams of bytes. Nothing is unpacked to disk."""

import contextlib
import functools
import gzip
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from ..errors import InputError
from ..files import StrPath, reading
from . import limits


class File(NamedTuple):
    """A stream that can be opened, and the file on disk that holds it, if any."""

    open: Callable[[], IO[bytes]]
    path: StrPath | None = None


Files = dict[str, File]

ARCHIVES = (".zip", ".npz")
PICTURES = r"\.(a?png|jpe?g|jpe|jfif|bmp|dib|gif|tiff?|webp|p[bgpn]m)$"
PARTS = {
    "train": r"train(ing)?",
    "test": r"test(ing)?|t10k",
    "validation": r"val|valid|validation|eval|evaluation|dev|holdout",
}
ROLES = {  # What an array is for. The first that its name has a word of is taken.
    "names": r"names?|ids?|index|indices",
    "starts": r"starts",
    "labels": r"y|y(train|test|val)|labels?|targets?|idx1",
    "examples": r"x|x(train|test|val)|images?|imgs|data|features|inputs|events|idx[2-4]",
}


def words(name: str) -> list[str]:
    """The words of a file's name, in lower case: "trainImages_2.npy" has train, images, 2 and npy."""
    return re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def part_of(name: str) -> str:
    """Which part of a split the innermost telling word of a path names, or ""."""
    for word in reversed(words(name)):
        for part, pattern in PARTS.items():
            if re.fullmatch(rf"[xy]?({pattern})(ing)?(set|data|images|\d*)", word):
                return part
    return ""


def role_of(name: str) -> str:
    """What an array's name says that it is for, or ""."""
    own = words(name.rpartition("/")[2])
    return next((role for role in ROLES if any(re.fullmatch(ROLES[role], word) for word in own)), "")


def head(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    return start


def unpacked(file: IO[bytes]) -> Any:
    """``file`` from its start, through gzip if it is packed."""
    return gzip.GzipFile(fileobj=file) if head(file).startswith(b"\x1f\x8b") else file


def title(source: Any) -> str:
    """What messages and figures call a source."""
    if isinstance(source, Mapping):
        return ", ".join(list(source)[:4]) + (", ..." if len(source) > 4 else "") or "The upload"
    return os.fspath(source)


@contextlib.contextmanager
def opened(source: Any, with_test: bool) -> Iterator[Files]:
    """The files of a path, or of an upload's {name: bytes}, in order of name, with archives opened.

    A single file brings its labels from beside it and, ``with_test``, a training file brings its test part.
    """
    if isinstance(source, Mapping):
        files = _upload(source)
    else:
        path = Path(source).expanduser()
        files = _folder(path) if path.is_dir() else _file(path, with_test)
    files = _visible(files)
    # An archive among pictures is somebody's backup of them.
    has_pictures = any(re.search(PICTURES, name, re.IGNORECASE) for name in files)
    archives = [] if has_pictures else [name for name in files if name.lower().endswith(ARCHIVES)]
    with contextlib.ExitStack() as stack:
        size = 0
        for name in archives:
            file = files.pop(name)
            with reading(title(source) if title(source).endswith(name) else name, "a zip or .npz archive"):
                archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(file.open())))
            size += sum(member.file_size for member in archive.infolist())
            limits.check_unpacked(size)
            folder = f"{PurePosixPath(name).stem}/" if len(archives) > 1 else ""
            for member in archive.infolist():
                if not member.is_dir():
                    files[folder + _member_name(member)] = File(
                        functools.partial(archive.open, member), file.path
                    )
            limits.check("The number of files", len(files), limits.FILES)
        yield _visible(files)


def _visible(files: Files) -> Files:
    return {name: files[name] for name in sorted(files) if not any(map(_is_stray, name.split("/")))}


def _is_stray(name: str) -> bool:
    system = name.lower() in ("__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin")
    return system or (name.startswith((".", "~$")) and name not in (".", ".."))


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    if not member.flag_bits & 0x800:  # macOS writes UTF-8 without setting this flag.
        with contextlib.suppress(UnicodeError):
            return name.encode("cp437").decode()
    return name


def _upload(contents: Mapping[str, Any]) -> Files:
    limits.check("The upload's size", sum(map(len, contents.values())), limits.UPLOAD_BYTES, "bytes")
    if len(contents) == 1 and not any(map(len, contents.values())):
        raise InputError("The file is empty.")
    return {name: File(functools.partial(io.BytesIO, content)) for name, content in contents.items()}


def _file(path: Path, with_test: bool) -> Files:
    """A file, and those beside it whose names differ only in their part and in being labels."""
    if not path.is_file() or not path.stat().st_size:
        raise InputError("The file is empty.")
    part, role = part_of(path.name), role_of(path.name)
    parts = {part, "test", "validation"} if with_test and part == "train" else {part}
    chosen = [path]
    if part or role:
        for other in path.parent.iterdir():
            is_kin = other.suffix == path.suffix and _family(other.name) == _family(path.name)
            if is_kin and part_of(other.name) in parts:
                is_labels = role_of(other.name) in ("labels", "starts") and bool(
                    re.search(r"idx|\.npy", other.name)
                )
                if is_labels or (role_of(other.name) == role and part_of(other.name) != part):
                    chosen.append(other)
    return {file.name.lstrip("."): _on_disk(file) for file in chosen}


def _family(name: str) -> list[str]:
    return [word for word in words(name) if not part_of(word) and not role_of(word)]


def _folder(path: Path) -> Files:
    files: Files = {}
    walked = set()
    for folder, subfolders, names in os.walk(path, onerror=_raise, followlinks=True):
        # A link may lead back up the tree.
        walked.add(os.path.realpath(folder))
        subfolders[:] = [
            name
            for name in subfolders
            if not _is_stray(name) and os.path.realpath(Path(folder, name)) not in walked
        ]
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(path).parts)
        files |= {prefix + name: _on_disk(os.path.join(folder, name)) for name in names}
        limits.check("The number of files", len(files), limits.FILES)
    return files


def _on_disk(path: StrPath) -> File:
    return File(functools.partial(_open, path), path)


def _open(path: StrPath) -> IO[bytes]:
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        raise InputError("It is a broken link, or not an ordinary file.")
    return open(path, "rb")


def _raise(error: OSError) -> None:
    raise error
