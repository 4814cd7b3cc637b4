"""Icons, the style sheet, the bundled samples, and the networks' weights."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent
SAMPLES = FOLDER / "samples"
MODELS = FOLDER / "models"


def is_bundled_sample(path: str) -> bool:
    return Path(path).parent == SAMPLES
