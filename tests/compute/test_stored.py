"""The files in data/stored are of released formats. They must always open, and are never edited."""

import hashlib
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from scenes import photo, pose
from voxlume.compute import VoxlumeError, write_image
from voxlume.compute.model.sources import FileSource, JobState
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.recipes import read_recipe, write_recipe
from voxlume.compute.workflow.running import JobRequest, run_request
from voxlume.compute.workflow.scripts import as_command
from voxlume.compute.workflow.workspace import read_workspace, write_workspace
from voxlume.main import main

STORED = Path(__file__).parents[1] / "data" / "stored"


def plain(settings):
    return json.loads(json.dumps(vars(settings)))


@pytest.mark.parametrize("job", ["equalize", "detect", "sample", "align"])
def test_a_stored_recipe_opens_whole_and_is_written_back(tmp_path, job):
    recipe, stored = read_recipe(STORED / f"{job}.toml", job), tomllib.loads((STORED / f"{job}.toml").read_text())
    if job == "equalize":
        stored["settings"]["reference"] = str(STORED.parent / "reference.png")
    assert plain(recipe.settings).items() >= stored["settings"].items()
    assert plain(recipe.reading).items() >= stored.get("reading", {}).items()
    write_recipe(tmp_path / "again.toml", recipe, False)
    assert read_recipe(tmp_path / "again.toml") == recipe


def test_the_recipe_of_an_export_opens_whole_and_without_the_edits_that_it_records():
    recipe = read_recipe(STORED / "detect-export-2.toml", "detect")
    assert (
        plain(recipe.settings).items()
        >= tomllib.loads((STORED / "detect-export-2.toml").read_text())["settings"].items()
    )
    assert recipe.settings.positive == ("mean_0 > 500",) and recipe.reading.channel == 1 and not recipe.settings.added


def test_the_stored_workspace_opens_whole_and_is_written_back(tmp_path):
    workspace, stored = read_workspace(STORED / "all.voxlume"), json.loads((STORED / "all.voxlume").read_text())
    stored["panels"]["equalize"]["settings"]["reference"] = str(STORED.parent / "reference.png")
    for job, panel in stored["panels"].items():
        assert (
            plain(workspace.states[job].settings).items() >= panel["settings"].items()
            and workspace.views[job] == panel["view"]
        )
        assert all(Path(file).exists() for file in workspace.states[job].job_state.files)
    write_workspace(tmp_path / "again.voxlume", workspace, False)
    assert read_workspace(tmp_path / "again.voxlume") == workspace


def test_a_format_1_workspace_with_samples_that_were_sent_to_align_still_aligns_them(tmp_path):
    workspace = read_workspace(STORED / "sent-samples" / "work" / "sent.voxlume")
    state = workspace.states["align"].job_state
    assert [source.name for source in state.sources] == ["first-samples-1.ply", "second-samples-1.ply"]
    summary = run_request(JOBS["align"], JobRequest(state, {}), Executor("cpu")).summary
    assert np.allclose(summary["transform"], np.linalg.inv(pose((0, 0, 15), (0.1, 0, 0))), atol=1e-5)
    write_workspace(tmp_path / "again.voxlume", workspace, False)
    assert read_workspace(tmp_path / "again.voxlume") == workspace


def contains(written, stored):
    """A later release may add keys."""
    if isinstance(stored, dict):
        return all(contains(written[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(written) == len(stored) and all(map(contains, written, stored))
    return written == stored


def test_the_format_2_workspace_opens_whole_and_is_written_back(tmp_path):
    workspace = read_workspace(STORED / "all-2.voxlume")
    detect = workspace.states["detect"]
    assert (detect.sources[0].job, detect.sources[0].options.channel) == ("equalize", 2)
    assert [edits.settings.added for edits in detect.other_inputs] == [(), ((15, 20.5, 30),), ((0, 100, 200),)]
    sample = workspace.states["sample"].job_state
    assert run_request(JOBS["sample"], JobRequest(sample, {}), Executor("cpu")).summary["points"] == 3000 + 2500

    write_workspace(tmp_path / "again.voxlume", workspace, False)
    written, stored = (json.loads(file.read_text()) for file in (tmp_path / "again.voxlume", STORED / "all-2.voxlume"))
    assert contains(written["panels"], stored["panels"])


def test_a_batch_record_of_format_1_still_says_what_is_done(tmp_path, capsys):
    """A record holds a hash of paths and times, so it cannot be a stored file. This writes one as 0.1.0 did."""

    def size_and_time(path):
        return [path.stat().st_size, path.stat().st_mtime_ns]

    (tmp_path / "in").mkdir()
    (tmp_path / "out" / ".voxlume-batch").mkdir(parents=True)
    source, output = (tmp_path / folder / "a.png" for folder in ("in", "out"))
    for path in (source, output):
        write_image(path, photo((8, 8)))
    facts = ["equalize", {"method": "clahe"}, [{}], [[str(source.resolve()), size_and_time(source)]]]
    work = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
    record = {"format": 1, "work": work, "output": size_and_time(output), "summary": {"method": "clahe"}}
    (tmp_path / "out" / ".voxlume-batch" / "a.png.json").write_text(json.dumps(record))

    assert main(["equalize", str(source.parent), "--each", "-o", str(output.parent), "--method", "clahe"]) == 0
    assert "skipped: 1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('format = 1\njob = "detect"\n[settings]\nraduis = 3', "'raduis'. Did you mean radius"),
        ('format = 1\njob = "detect"\n[settings]\nradius = "big"', "radius must be .* 'big'"),
        ('format = 1\njob = "detect"\nradius = 3', "'radius' at its top"),
        ('format = 3\njob = "detect"', "format 3"),
        ('job = "detect"', "`format`"),
        ('format = 1\njob = "sample"', "for sample, not for detect"),
        ("format = 1\njob = detect", "line 2"),
    ],
)
def test_a_mistyped_recipe_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(VoxlumeError, match=f"r.toml.*{cause}"):
        read_recipe(tmp_path / "r.toml", "detect")


@pytest.mark.parametrize("text", ["[]", "{", '{"format": 1}', '{"format": 9}', '{"format": 1, "panels": {"x": 3}}'])
def test_a_damaged_workspace_is_refused_by_name(tmp_path, text):
    (tmp_path / "w.voxlume").write_text(text)
    with pytest.raises(VoxlumeError, match=r"w\.voxlume"):
        read_workspace(tmp_path / "w.voxlume")


def test_a_command_for_powershell_quotes_its_names():
    state = JobState((FileSource("/a/it's $x.png"),), JOBS["equalize"].settings_type(strength=0.5))
    assert "it''s $x.png' -o './it''s $x-equalize.png' --strength 0.5" in as_command(
        JOBS["equalize"], state, powershell=True
    )


@pytest.mark.parametrize(
    ("panel", "cause"), [({"settings": {"method": "foo"}}, "method must be"), ({}, "the key 'settings' is missing")]
)
def test_a_damaged_panel_of_a_workspace_is_named(tmp_path, panel, cause):
    (tmp_path / "w.voxlume").write_text(json.dumps({"format": 2, "panels": {"equalize": panel}}))
    with pytest.raises(VoxlumeError, match=f"in the panel equalize, {cause}"):
        read_workspace(tmp_path / "w.voxlume")
