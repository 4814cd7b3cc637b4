"""The jobs that run on files. The command line, recipes, workspaces and batches all work from this list."""

from voxlume.compute.alignment.files import ALIGN
from voxlume.compute.equalize.files import EQUALIZE
from voxlume.compute.sampling.files import SAMPLE
from voxlume.compute.voting.files import DETECT

JOBS = {job.name: job for job in (EQUALIZE, DETECT, SAMPLE, ALIGN)}
