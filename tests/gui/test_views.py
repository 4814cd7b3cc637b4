"""The views on their own, without a window around them."""

import gc
import json
import math
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF
from PySide6.QtTest import QTest

from driver import screenshot, wait_until
from voxlume.gui.views.compare import CompareView
from voxlume.gui.views.layers import LocalPoints, PointLayer, VolumeLayer
from voxlume.gui.views.scene import SceneView
from voxlume.gui.views.slices import SliceView
from voxlume.gui.worker.worker import Worker

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHAPE = (20, 60, 80)
SURVEY = np.random.default_rng(0).uniform(0, 100, (2000, 3)) + np.array((5e5, 5e6, 300))
NO_LIST = (None, 3, 2.5, True, "text", {}, {"centre": [1, 2, 3]})
NO_NUMBER = (math.nan, math.inf, -math.inf, 1e300, 10**400, None, "1", [1.0], {})
NO_SCALE = (0, -0.0, -1.5)


def replaced(numbers, index, value):
    return [*numbers[:index], value, *numbers[index + 1 :]]


def damaged_copies(numbers):
    """Of the wrong type, of the wrong length, and with each number spoilt in turn."""
    yield from NO_LIST
    yield from ([], numbers[:-1], [*numbers, 1.0], [numbers], "1" * len(numbers))
    for index in range(len(numbers)):
        for value in NO_NUMBER:
            yield replaced(numbers, index, value)


@pytest.fixture
def show(application, monkeypatch):
    """Shows a view. The test fails if the view raises in an event, such as a paint."""
    views = []
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: errors.append(error))
    gc.disable()  # Qt's objects must not be collected on a worker's thread

    def show(view):
        views.append(view)
        view.resize(400, 300)
        view.show()
        assert QTest.qWaitForWindowExposed(view)
        return view

    yield show
    while views:
        views.pop().deleteLater()
    application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
    gc.collect()
    assert not errors


@pytest.fixture(params=[SliceView, CompareView])
def panes(request, show):
    view = show(request.param())
    view.set_extent(SHAPE if request.param is SliceView else (1, *SHAPE[1:]))
    return view


@pytest.fixture
def slices(show):
    view = show(SliceView())
    view.set_extent(SHAPE)
    return view


@pytest.fixture(params=["points", "volume"])
def scene(request, show):
    worker = Worker("cpu")
    view = show(SceneView(worker))
    if request.param == "points":
        view.layers = [PointLayer(LocalPoints.of(SURVEY), "white")]
    else:
        view.layers = [VolumeLayer(np.full(SHAPE, 255, np.uint8), np.array(SHAPE[::-1], float))]
    view.fit()
    yield view
    worker.close()


@pytest.fixture
def renderer(opengl, scene):
    scene.worker.start()
    wait_until(lambda: scene.renderer is not None or scene.problem, seconds=120)
    assert not scene.problem
    return scene.renderer


def test_the_scene_settings_import_no_gui_library():
    code = (
        "import sys, voxlume.gui.views.scene_settings;"
        "print(*{'PySide6', 'pyqtgraph', 'vispy'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""


def test_panes_restore_their_camera(panes):
    panes.zoom(3, QPointF(100, 100))
    stored = json.loads(json.dumps(panes.camera_state()))
    panes.fit()
    panes.restore_camera(stored)
    assert not panes.fitted
    assert panes.camera_state() == stored


def test_a_damaged_camera_fits_the_panes(panes):
    fitted_centre = panes.centre.tolist()
    fitted_scale = panes.per_pixel
    panes.zoom(3, QPointF(100, 100))
    sound = panes.camera_state()
    bad_scales = [replaced(sound, 3, scale) for scale in NO_SCALE]
    for damaged in (*damaged_copies(sound), *bad_scales):
        panes.restore_camera(sound)
        panes.restore_camera(damaged)
        assert panes.fitted, damaged
        assert panes.centre.tolist() == fitted_centre, damaged
        assert panes.per_pixel == fitted_scale, damaged
        panes.grab()


def test_the_crosshair_goes_to_the_nearest_voxel(slices):
    slices.go_to([1.4, 2.6, 3])
    assert slices.crosshair.tolist() == [1, 3, 3]
    slices.go_to(np.array([-5, 1e25, 80], np.float32))
    assert slices.crosshair.tolist() == [0, 59, 79]


def test_a_damaged_crosshair_is_centred_in_a_fitted_view(slices):
    reported = []
    slices.stepped.connect(lambda: reported.append(slices.crosshair.tolist()))
    for damaged in damaged_copies([1, 2, 3]):
        slices.zoom(3)
        slices.go_to([1, 2, 3])
        slices.go_to(damaged)
        assert slices.fitted, damaged
        assert reported[-1] == [10, 30, 40], damaged


def test_the_scene_restores_its_camera(scene):
    for _ in range(1000):  # rounding errors add up in the axes
        scene.camera.orbit(7, 3)
    scene.zoom(3, QPointF(100, 100))
    stored = json.loads(json.dumps(scene.camera_state()))
    scene.fit()
    scene.restore_camera(stored)
    assert not scene.fitted
    assert scene.camera_state() == stored


def test_a_damaged_camera_fits_the_scene(scene):
    fitted = scene.camera_state()
    scene.zoom(3, QPointF(100, 100))
    sound = scene.camera_state()
    bad_scales = [replaced(sound, 15, scale) for scale in (*NO_SCALE, 1e-300)]
    no_rotations = (np.zeros((3, 3)), np.ones((3, 3)), 2 * np.eye(3), -np.eye(3))
    bad_axes = [[*matrix.ravel().tolist(), *sound[9:]] for matrix in no_rotations]
    for damaged in (*damaged_copies(sound), *bad_scales, *bad_axes):
        scene.restore_camera(sound)
        scene.restore_camera(damaged)
        assert scene.camera_state() == fitted, damaged


def test_the_scene_draws_its_data_after_a_damaged_camera(scene, renderer):
    fitted = screenshot(scene)
    assert (fitted.min(axis=2) > 128).mean() > 0.01
    for damaged in ([0.0] * 17, [math.nan] * 17):
        scene.zoom(1000)
        scene.restore_camera(damaged)
        assert np.array_equal(screenshot(scene), fitted)


def test_a_frame_leaves_no_vertex_array_enabled(scene, renderer):
    from OpenGL import GL

    screenshot(scene)
    renderer.context.make_current()
    locations = range(GL.glGetIntegerv(GL.GL_MAX_VERTEX_ATTRIBS))
    enabled = [GL.glGetVertexAttribiv(location, GL.GL_VERTEX_ATTRIB_ARRAY_ENABLED)[0] for location in locations]
    assert enabled and not any(enabled)


@pytest.mark.parametrize("scene", ["volume"], indirect=True)
def test_the_projection_shows_one_bright_slice_anywhere_in_the_volume(scene, renderer):
    for z in (0, 7, SHAPE[0] - 1):
        data = np.zeros(SHAPE, np.uint8)
        data[z] = 255
        scene.layers = [VolumeLayer(data, np.array(SHAPE[::-1], float))]
        scene.fit()
        assert (screenshot(scene).min(axis=2) > 120).mean() > 0.05
