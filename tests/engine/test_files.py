import bz2
import gzip
import hashlib
import lzma
import os

import pytest
from xopen import zstd

from flatengine.core.errors import FileError
from flatengine.core.files import check_outputs, checksum, open_input, unchanged


def read(path):
    with open_input(path) as file:
        return file.read()


@pytest.mark.parametrize("packer", [gzip, bz2, lzma, zstd])
def test_compression_is_told_by_content_and_its_damage_is_named(tmp_path, packer):
    path, packed = tmp_path / "reads.txt", packer.compress(b"ACGT" * 99)
    path.write_bytes(packed)
    assert read(path) == b"ACGT" * 99
    for damaged in (packed[:-5], packed[:7] + b"\xff" * 30):
        path.write_bytes(damaged)
        with pytest.raises(FileError, match=r"reads\.txt"):
            read(path)


def test_what_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in {"pipe": "is a pipe", "absent": "no such file", "": "is a directory"}.items():
        with pytest.raises(FileError, match=message):
            read(tmp_path / name)


def test_a_change_during_reading_is_noticed(tmp_path):
    (path := tmp_path / "reads").write_text("ACGT")
    with pytest.raises(FileError, match="changed or removed"), unchanged(path):
        path.write_text("ACGTA")


@pytest.mark.parametrize(
    ("outputs", "message"),
    [(["link"], "is an input"), (["a", "./a"], "two outputs"), (["."], "a folder"), (["no/a"], "does not exist")],
)
def test_outputs_are_refused_before_the_work(tmp_path, outputs, message):
    (reads := tmp_path / "reads").touch()
    (tmp_path / "link").symlink_to(reads)
    with pytest.raises(FileError, match=message):
        check_outputs([tmp_path / name for name in outputs], [reads, None])


def test_a_remembered_checksum_is_not_trusted_after_a_change_or_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("FLATGUI_CACHE", str(tmp_path / "cache"))
    for content in (b"A" * 2_000_000, b"C" * 2_000_001):
        (path := tmp_path / "genome").write_bytes(content)
        assert checksum(path) == checksum(path) == hashlib.sha256(content).hexdigest()
    for memo in (memos := list(tmp_path.glob("cache/checksums/*"))):
        memo.write_bytes(b"")
    assert len(memos) == 2 and checksum(path) == hashlib.sha256(content).hexdigest()
