"""Print the weights for `compute/align/ranking.py`: `python -m voxlume.training.poses FRAGMENTS_FOLDER`."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from voxlume.compute.align.ranking import PoseEvidence
from voxlume.training.poses import pairs
from voxlume.training.poses.examples import LEFT_OUT, example_of, generated_pairs, unrelated_fragment_pairs
from voxlume.training.poses.fitting import PairTrials, fit_weights, share_ranked_first


def _print_weights(name: str, weights: list[float]) -> None:
    entries = (f"{field}={weight:.1f}" for field, weight in zip(PoseEvidence._fields, weights, strict=True))
    print(f"{name} = PoseEvidence({', '.join(entries)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fragments", type=Path, help="holds pairs.jsonl, and a SCENE.npz of millimetres for each scene")
    parser.add_argument("--leave-out", nargs="*", default=LEFT_OUT, metavar="SCENE", help="these are only scored")
    arguments = parser.parse_args()
    folder = arguments.fragments

    scenes: dict[str, list[int]] = {}
    for index, entry in enumerate(pairs.listed_fragments(folder)):
        scenes.setdefault(entry["scene"], []).append(index)
    fitted = [scene for scene in sorted(scenes) if scene not in arguments.leave_out]
    if len(fitted) < 2:
        parser.error("at least two scenes must stay, to give pairs that have nothing in common")

    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # the processes already use every core
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        of_scenes = {
            scene: list(pool.map(example_of, [partial(pairs.fragment_pair, folder, index) for index in indices]))
            for scene, indices in scenes.items()
        }
        others = generated_pairs() + unrelated_fragment_pairs(folder, [scenes[scene] for scene in fitted])
        examples = [*pool.map(example_of, others), *(example for scene in fitted for example in of_scenes[scene])]

    search_weights = fit_weights(examples)
    without_matches = [PairTrials(example.evidence[:, :-1], example.is_right) for example in examples]
    _print_weights("SEARCH_WEIGHTS", search_weights.tolist())
    _print_weights("SHAPE_WEIGHTS", [*fit_weights(without_matches).tolist(), 0])
    for scene, of_scene in of_scenes.items():
        share = share_ranked_first(of_scene, search_weights)
        print(f"{scene}, {'fitted' if scene in fitted else 'left out'}: a right pose is ranked first in {share:.1%}")


if __name__ == "__main__":
    main()
