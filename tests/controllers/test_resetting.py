"""Edit › Reset the settings."""


def test_resetting_keeps_the_windows_own_default_for_widening_the_colours(app):
    controller = app.show("equalize")
    app.edit(widen_chroma=False, strength=0.5)
    controller.reset_settings()
    assert controller.settings.widen_chroma and controller.settings.strength == 1
