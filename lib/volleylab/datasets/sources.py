"""A file, a folder, a zip and an upload, all seen as named streams of bytes. Nothing is unpacked to disk."""

import contextlib
import functools
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..errors import InputError
from ..files import StrPath, reading
from . import limits

Files = dict[str, Callable[[], IO[bytes]]]

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
ARCHIVES = (".zip", ".npz")
PARTS = {
    "train": ("train", "training", "xtrain", "ytrain"),
    "test": ("test", "testing", "t10k", "xtest", "ytest"),
    "validation": ("val", "valid", "validation"),
}


def words(name: str) -> list[str]:
    """The words of a file's name, in lower case: "trainImages_2.npy" has train, images, 2 and npy."""
    return re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def part_of(name: str) -> str:
    """Which part of a split the innermost telling word of a path names, or ""."""
    return next((part for word in words(name)[::-1] for part in PARTS if word in PARTS[part]), "")


def is_picture(name: str) -> bool:
    return name.lower().endswith(PICTURES)


def title(source: Any) -> str:
    """What messages and figures call a source."""
    if isinstance(source, Mapping):
        return ", ".join(list(source)[:4]) + (", ..." if len(source) > 4 else "") or "The upload"
    return os.fspath(source)


@contextlib.contextmanager
def opened(source: Any) -> Iterator[Files]:
    """The files of a path, or of an upload's {name: bytes}, in order of name, with archives opened."""
    files = _visible(_upload(source) if isinstance(source, Mapping) else _path(Path(source).expanduser()))
    archives = [name for name in files if name.lower().endswith(ARCHIVES)]
    # An archive among pictures is somebody's backup of them.
    archives = [] if any(map(is_picture, files)) else archives
    with contextlib.ExitStack() as stack:
        size = 0
        for name in archives:
            with reading(title(source) if len(files) == 1 else name, "a zip or .npz archive"):
                archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(files.pop(name)())))
            size += sum(member.file_size for member in archive.infolist())
            limits.check_unpacked(size)
            folder = f"{PurePosixPath(name).stem}/" if len(archives) > 1 else ""
            members = [member for member in archive.infolist() if not member.is_dir()]
            files |= {folder + _member_name(m): functools.partial(archive.open, m) for m in members}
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
    return {name: functools.partial(io.BytesIO, content) for name, content in contents.items()}


def _path(path: Path) -> Files:
    if not path.is_dir():
        if not path.is_file() or not path.stat().st_size:
            raise InputError("The file is empty.")
        return {file.name.lstrip("."): functools.partial(_open, file) for file in _with_labels(path)}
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
        files |= {prefix + name: functools.partial(_open, os.path.join(folder, name)) for name in names}
        limits.check("The number of files", len(files), limits.FILES)
    return files


def _open(path: StrPath) -> IO[bytes]:
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        raise InputError("It is a broken link, or not an ordinary file.")
    return open(path, "rb")


def _raise(error: OSError) -> None:
    raise error


def _with_labels(path: Path) -> list[Path]:
    """An IDX or .npy file of images, with the file of labels that lies beside it under the matching name."""
    if not re.search(r"idx|ubyte|\.npy$", path.name):
        return [path]
    name = re.sub(r"idx\d", "idx1", path.name.replace("images", "labels"))
    names = {re.sub(r"(?<![^\W_])[xX](?![^\W_])", y, name) for y in "yY"}
    return [
        path,
        *[path.with_name(n) for n in sorted(names - {path.name}) if path.with_name(n).is_file()][:1],
    ]
