"""Reading inputs and writing outputs, so that every failure names its file and no output is left half written."""

import errno
import hashlib
import lzma
import os
import re
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

import platformdirs
from isal import igzip_lib, isal_zlib
from xopen import xopen

from flatengine.core.errors import FileError

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError


COMPRESSED_ENDINGS = ("gz", "bgz", "bz2", "xz", "zst")
DRAFT_MARK = ".partial."  # in the name of an output that is not yet whole
_DAMAGE: tuple[Any, ...] = (zlib.error, isal_zlib.error, igzip_lib.IsalError, lzma.LZMAError, ZstdError)


def cache_folder() -> Path:
    """Where indexes and compiled kernels are kept. Everything in it can be made again."""
    return Path(os.environ.get("FLATGUI_CACHE") or platformdirs.user_cache_dir("flatgui", appauthor=False))


def kernel_folder() -> Path:
    """Kernels that check their bounds, as in the tests, are kept apart."""
    return cache_folder() / ("checked kernels" if int(os.environ.get("NUMBA_BOUNDSCHECK") or 0) else "kernels")


def is_system_file(path: Path) -> bool:
    """Whether a file manager left it. macOS keeps a file's attributes in `._NAME` on shared and foreign drives."""
    return path.name.startswith("._") or path.name.lower() in (".ds_store", "thumbs.db", "desktop.ini")


def is_descriptor(path: Path) -> bool:
    """Whether it stands for something that the process has open, as /dev/stdin and /dev/fd/63 do."""
    return bool(re.fullmatch(r"/dev/std(in|out|err)|/(dev|proc/\w+)/fd/\d+", path.as_posix()))


def absolute_path(path: Path) -> Path:
    """Links keep their names, unless a `..` follows: that leads out of the link's target, and not out of its folder."""
    path = path.absolute()
    return path.parent.resolve() / path.name if ".." in path.parts else path


def cause_of(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in the message if the block fails to read."""
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot be read ({cause_of(error)})") from error


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    """The bytes of a file, compressed or not."""
    with reading(path):
        if path.is_fifo() or path.is_char_device():
            raise FileError(path, "is a pipe or a device, which cannot be read twice; save it as a file first")
    try:
        # xopen trusts a path's ending; given an open file, it goes by the content.
        with reading(path), path.open("rb") as raw, xopen(raw, "rb", threads=0) as file:
            yield cast(BinaryIO, file)
    except EOFError as error:
        raise FileError(path, "the compressed file is cut short") from error
    except _DAMAGE as error:
        raise FileError(path, "the compressed data is damaged") from error


def fraction_read(file: BinaryIO) -> float:
    """How far into its file a stream is, compressed or not."""
    return min(1.0, os.lseek(file.fileno(), 0, os.SEEK_CUR) / max(1, os.fstat(file.fileno()).st_size))


def stamp(path: Path) -> tuple[int, int]:
    """Size and time of last change, in nanoseconds."""
    with reading(path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


def file_crc(path: Path) -> int:
    """The CRC-32 of its content."""
    crc = 0
    with reading(path), path.open("rb") as file:
        while chunk := file.read(1 << 20):
            crc = isal_zlib.crc32(chunk, crc)
    return crc


@contextmanager
def unchanged(path: Path) -> Iterator[None]:
    """Fail if the file is altered while the block reads it, since the result would then belong to neither version."""
    before = stamp(path)
    yield
    if not path.exists() or stamp(path) != before:
        raise FileError(path, "was changed or removed while it was being read")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in the message if the block fails to write, as on a full disk."""
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot be written ({cause_of(error)})") from error


def _sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    on_windows = sys.platform == "win32"
    if on_windows and path.is_dir():  # it opens no folder, and syncs only what is open for writing
        return
    descriptor = os.open(path, os.O_RDWR if on_windows else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # how a network drive says that it has no such call
            raise
    finally:
        os.close(descriptor)


def _destination(path: Path) -> Path:
    """The file or folder that an output replaces: where a symbolic link leads, so that the link stays."""
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if target.is_symlink():
        raise FileError(path, "cannot be written (it is a link that leads in a circle)")
    if is_descriptor(path) or (path.exists() and not (path.is_file() or path.is_dir())):
        raise FileError(path, "cannot be written (it is a pipe or a device, not a file)")
    return target


@contextmanager
def whole_output(path: Path, synced: bool = True) -> Iterator[Path]:
    """A name to write a file or folder under; it becomes `path` only if the block ends well.

    It reaches the disk before it is renamed, or a power cut could leave the name on an empty file. A cache that checks
    its own content need not be `synced`. Nor is a part of another draft, which is synced with it or thrown away.
    """
    with writing(path):
        target = _destination(path)
    draft = target.with_name(f".{secrets.token_hex(4)}{DRAFT_MARK}{path.name}")
    synced = synced and not any(folder.match(f".*{DRAFT_MARK}*") for folder in target.parents)
    try:
        with writing(path):
            yield draft
            for part in (*draft.rglob("*"), draft) if synced else ():
                if not is_system_file(part):
                    _sync(part)
            draft.replace(target)
            if synced:
                with suppress(PermissionError):  # a drop box can be written to, but not opened
                    _sync(target.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """A `whole_output` to write bytes to, compressed if its name ends so."""
    with whole_output(path) as draft, xopen(draft, "wb", threads=0) as file:
        yield cast(BinaryIO, file)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would replace an input or each other."""
    sources = [path for path in inputs if path and path.exists()]
    seen = set()
    for path in filter(None, outputs):
        if path.exists() and any(path.samefile(source) for source in sources):
            raise FileError(path, "is an input, and would be overwritten; choose another name for the output")
        target = _destination(path)
        if target.resolve() in seen:
            raise FileError(path, "is named for two outputs")
        seen.add(target.resolve())
        if target.is_dir():
            raise FileError(path, "cannot be written (it is a folder, not a file)")
        if not target.parent.is_dir():
            raise FileError(path, "cannot be written (its folder does not exist)")
        if not os.access(target.parent, os.W_OK):
            raise FileError(path, "cannot be written (its folder is read-only)")


def checksum(path: Path) -> str:
    """The SHA-256 of a file. It is remembered until the file changes, since a genome takes seconds to read."""
    with reading(path):
        status = path.stat()
        identity = f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        memo = cache_folder() / "checksums" / hashlib.sha256(identity.encode()).hexdigest()
        with suppress(OSError):
            if re.fullmatch(b"[0-9a-f]{64}", remembered := memo.read_bytes()):  # a power cut may leave it empty
                return remembered.decode()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    if status.st_size > 1_000_000:
        with suppress(OSError, FileError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            with whole_output(memo, synced=False) as draft:
                draft.write_text(digest)
    return digest
