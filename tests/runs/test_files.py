"""The refusals of Windows and of CIFS, imitated."""

import errno
import os

import pytest

import phaseline
from phaseline.runs import files, pool
from processes import exported
from toy_model import write_study

LIKE_WINDOWS = """
import errno, os
def open_no_folder(path, *arguments, open=os.open, **options):
    if os.path.isdir(path):
        raise PermissionError(errno.EACCES, "Permission denied")
    return open(path, *arguments, **options)
os.open = open_no_folder
"""
LIKE_CIFS = """
import errno, os, stat
def sync_no_folder(descriptor, fsync=os.fsync):
    if stat.S_ISDIR(os.fstat(descriptor).st_mode):
        raise OSError(errno.EINVAL, "Invalid argument")
    fsync(descriptor)
os.fsync = sync_no_folder
"""


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("patch", [LIKE_WINDOWS, LIKE_CIFS], ids=["Windows", "CIFS"])
def test_simulate_and_export_need_no_sync_of_a_folder(tmp_path, monkeypatch, patch):
    study = write_study(tmp_path)
    phaseline.simulate(study, tmp_path / "usual", workers=1)
    expected = exported(tmp_path / "usual")
    for name in ("open", "fsync"):  # so that they are put back
        monkeypatch.setattr(os, name, getattr(os, name))
    exec(patch, {})
    monkeypatch.setattr(pool, "_PROGRAM", patch + pool._PROGRAM)
    phaseline.simulate(study, tmp_path / "other", workers=1)
    assert exported(tmp_path / "other") == expected


def test_a_file_that_cannot_be_synced_is_not_published(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    with pytest.raises(OSError), files.write_whole(tmp_path / "file"):
        pass
    assert not list(tmp_path.iterdir())


def test_a_file_that_another_process_has_open_is_replaced_once_it_lets_go(tmp_path, monkeypatch):
    attempts = iter([failing(errno.EACCES), failing(errno.EACCES), os.replace])
    monkeypatch.setattr(os, "replace", lambda *names: next(attempts)(*names))
    with files.write_whole(tmp_path / "file") as file:
        file.write(b"new")
    assert (tmp_path / "file").read_bytes() == b"new"


def test_a_file_system_without_hard_links_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.EPERM))
    with pytest.raises(phaseline.PhaselineError, match="needs a file system with hard links"):
        phaseline.simulate(write_study(tmp_path), tmp_path / "out", workers=1)
