"""Stepping through the poses that fit about equally well, and taking one."""

from functools import partial

from PySide6.QtWidgets import QWidget

from voxlume.gui.panels.align.controller import AlignController
from voxlume.gui.widgets.basics import ElidedLabel, action, arrange, button, format_number, label, tool_button


class RivalBar(QWidget):
    """It shows only while there are rivals, and so its keys work only then."""

    def __init__(self, controller: AlignController) -> None:
        super().__init__()
        self._controller = controller
        self.number = label()
        self.difference = ElidedLabel()
        self.previous = tool_button(
            action(self, "Previous pose", partial(controller.step_through_poses, -1), ",", "left")
        )
        self.next = tool_button(action(self, "Next pose", partial(controller.step_through_poses, 1), ".", "right"))
        take = button("Take this pose", controller.take_shown_pose, "Start from it, with no search.")
        arrange(
            self, self.previous, self.number, self.next, take, self.difference, margins=(8, 3), grow=self.difference
        )
        self.hide()

    def display(self) -> None:
        rivals = self._controller.rivals
        shown = self._controller.rival
        self.setVisible(bool(rivals))
        self.number.setText(f"Pose {1 if shown is None else shown + 2} of {len(rivals) + 1}")
        if shown is None:
            self.difference.setText("This one is the result.")
            return
        rival = rivals[shown]
        self.difference.setText(
            f"{rival.degrees:.0f}° and {format_number(rival.distance, 3)} from the result. It is exported only once you take it."
        )
