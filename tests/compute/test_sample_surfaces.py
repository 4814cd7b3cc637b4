"""Sampling the surface of a mesh."""

import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from scenes import box_mesh, scan_of, write_stl
from voxlume.compute import FileWarning, SampleSettings, read_cloud, sample_cloud
from voxlume.compute.sample import pipeline
from voxlume.main import main

SLAB = box_mesh([((0, 0, 0), (100, 20, 2))])  # some of its facets are long and thin


def test_samples_cover_the_surface_evenly(backend):
    sampling = sample_cloud(SLAB, SampleSettings(count=500, surface=True), backend=backend)
    tree = KDTree(sampling.points)
    radius = sampling.radii[-1]
    assert np.isclose(abs(sampling.points / (50, 10, 1) - 1).max(axis=1), 1).all()
    assert tree.query(scan_of(SLAB, 20_000))[0].max() < 1.05 * radius
    assert tree.query(sampling.points, 2)[0][:, 1].min() >= radius * (1 - 1e-5)


def test_without_the_setting_the_vertices_are_sampled(backend):
    sampling = sample_cloud(SLAB, backend=backend)
    assert sorted(sampling.indices) == list(range(8)) and np.array_equal(
        sampling.points, SLAB.vertices[sampling.indices]
    )


def test_more_samples_than_can_be_even_get_a_warning(monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_EVEN_SAMPLES", 10)
    with pytest.warns(FileWarning, match="less even"):
        sample_cloud(SLAB, SampleSettings(count=11, surface=True))


def test_the_command_writes_points_with_normals_and_no_indices(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_stl(tmp_path / "slab.stl", SLAB)
    assert main(["sample", "slab.stl", "-o", "vertices.ply"]) == 0 and len(read_cloud("vertices.ply").points) == 8
    capsys.readouterr()

    assert main(["sample", "slab.stl", "--surface", "-o", "surface.ply", "--json"]) == 0
    assert "indices" not in json.loads(capsys.readouterr().out)
    samples = read_cloud("surface.ply")
    assert len(samples.points) == 1000 and (((samples.points - (50, 10, 1)) * samples.normals).sum(axis=1) > 0).all()
    assert main(["sample", "slab.stl", "--surface", "-o", "out.ply", "--indices", "indices.txt"]) == 2
