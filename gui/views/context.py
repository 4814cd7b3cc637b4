"""An OpenGL context without a window. Run as a program, this module says whether one can be made."""

import sys

from PySide6.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext

GL_RENDERER, GL_VERSION = 0x1F01, 0x1F02


class Context:
    def __init__(self) -> None:
        self.surface, self.context = QOffscreenSurface(), QOpenGLContext()
        self.surface.create()
        if not (self.context.create() and self.enter()):
            raise RuntimeError("no context can be made")
        self.renderer, self.version = (
            str(self.context.functions().glGetString(name)) for name in (GL_RENDERER, GL_VERSION)
        )
        # macOS reports 2.1, and has the rest as extensions.
        if self.context.isOpenGLES() or not (
            self.context.format().majorVersion() >= 3 or self.context.hasExtension(b"GL_ARB_texture_float")
        ):
            raise RuntimeError(f"{self.renderer} offers only {self.version}")

    def enter(self) -> bool:
        return self.context.makeCurrent(self.surface)


if __name__ == "__main__":
    application = QGuiApplication(sys.argv)
    try:
        made = Context()
    except RuntimeError as error:
        print(error)
        sys.exit(1)
    print(f"{made.renderer}, OpenGL {made.version}")
    del made
