"""Train the networks: `python -m voxlume.training LABELLED_FOLDER`."""

import argparse
import os
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from voxlume.compute.io.atomic import new_file
from voxlume.compute.model.errors import DataError
from voxlume.resources import MODELS
from voxlume.training.configs import CONFIGS
from voxlume.training.fitting import fit
from voxlume.training.labelled import read_labelled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="holds SOURCE/NAME/ with image.tif, labels.tif and truth.json")
    parser.add_argument("--networks", nargs="+", choices=CONFIGS, default=list(CONFIGS))
    parser.add_argument("--leave-out", nargs="+", default=(), metavar="SOURCE", help="sources not to train on")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, help="in place of each network's own number")
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="that make examples")
    parser.add_argument(
        "-o", "--output", type=Path, help="the folder for the weights; for the full training, the package's"
    )
    arguments = parser.parse_args()
    is_trial = arguments.leave_out or arguments.steps
    if is_trial and arguments.output is None:
        parser.error("--leave-out and --steps need -o, so that they do not replace the package's networks")
    output = arguments.output or MODELS

    threadpool_limits(1, "blas")  # the processes already use every core
    try:
        cases = read_labelled(arguments.labelled, arguments.leave_out)
    except DataError as error:
        parser.error(error.text)
    if not cases:
        parser.error(f"{arguments.labelled} holds no labelled images")
    output.mkdir(parents=True, exist_ok=True)
    for name in arguments.networks:
        config = CONFIGS[name]
        config = config._replace(steps=arguments.steps or config.steps)
        network = fit(config, cases, arguments.seed, arguments.processes, title=name)
        with new_file(output / f"{name}.npz", overwrite=True) as file:
            np.savez_compressed(file, allow_pickle=False, **network.arrays(config.to_outputs))


if __name__ == "__main__":
    main()
