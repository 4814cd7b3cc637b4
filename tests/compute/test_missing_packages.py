"""A format whose package is missing is refused with that package's name."""

import sys
from pathlib import Path

import pytest

from voxlume.compute import FileError, read_cloud, read_volume
from voxlume.compute.model.sources import FileSource
from voxlume.compute.workflow.kinds import holds_several_scans
from voxlume.main import main


@pytest.fixture
def e57_without_pye57(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pye57", None)
    monkeypatch.delitem(sys.modules, "voxlume.compute.io.clouds.e57", raising=False)
    path = tmp_path / "site.e57"
    path.write_bytes(b"ASTM-E57" + bytes(1016))
    return str(path)


def test_reading_an_e57_file_names_pye57(e57_without_pye57):
    with pytest.raises(FileError, match=r"site\.e57: it needs the Python package pye57.*pip install pye57"):
        read_cloud(e57_without_pye57)


def test_counting_its_scans_for_the_window_names_pye57(e57_without_pye57):
    with pytest.raises(FileError, match="pip install pye57"):
        holds_several_scans(FileSource(e57_without_pye57))


@pytest.mark.parametrize("command", ["info", "sample -o thin.ply --count 5", "align --together -o all.ply"])
def test_a_command_names_pye57(e57_without_pye57, command, monkeypatch, capsys):
    monkeypatch.chdir(Path(e57_without_pye57).parent)
    assert main([*command.split(), "site.e57"]) == 1
    assert "pip install pye57" in capsys.readouterr().err


def test_a_package_that_every_install_has_is_named_as_a_broken_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nd2", None)
    monkeypatch.delitem(sys.modules, "voxlume.compute.io.volumes.nd2", raising=False)
    path = tmp_path / "cells.nd2"
    path.write_bytes(bytes(1024))
    with pytest.raises(FileError, match=r"a library is missing \(.*nd2.*Install Voxlume again"):
        read_volume(path)
