"""Icons, the style sheet and the bundled samples."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent
SAMPLES = FOLDER / "samples"
