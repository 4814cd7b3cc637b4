"""How the planes of a volume lie on screen. It needs no Qt, so that background threads and controllers can use it."""

# For the plane across each axis, the axis that runs down and the one that runs across. YZ shares its rows with XY.
PLANE_AXES = ((1, 2), (0, 2), (1, 0))
