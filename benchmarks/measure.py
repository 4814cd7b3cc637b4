"""Timing, memory and tables for the benchmarks."""

import importlib
import statistics
import time
import tracemalloc

from voxlume.compute.runtime.backends import kernels_for

READ = """extern "C" __global__ void read(uint4* words) {
    const uint4 word = words[blockIdx.x * 256 + threadIdx.x];
    if (word.x + word.y + word.z + word.w == 0) words[0].x = 1;
}"""


class Bench:
    def __init__(self, backend, quick):
        self.kernels, self.quick = kernels_for(backend), quick
        self.backend, self.gpu = self.kernels.NAME, self.kernels.NAME == "cuda"
        self.put = self.kernels.to_device
        if self.gpu:
            self._filler, self._read = self.kernels.xp.ones(1 << 25, "u4"), self.kernels.xp.RawKernel(READ, "read")

    def once(self, call):
        if self.gpu:  # reading 128 MB leaves nothing of the input in the L2 cache
            self._read((1 << 15,), (256,), (self._filler,))
        self.kernels.synchronize()
        start = time.perf_counter()
        call()
        self.kernels.synchronize()
        return 1e3 * (time.perf_counter() - start)

    def ms(self, call, warm=True):
        """The median wall time, synchronised: of 3 to 200 calls, as many as fit a third of a second."""
        if warm:
            call()
        times = [self.once(call)]
        if times[0] > 4000:
            return times[0]
        while len(times) < 3 or (sum(times) < 330 and len(times) < 200):
            times.append(self.once(call))
        return statistics.median(times)

    def ms_in_turns(self, *calls, rounds=9, repeats=1):
        """The warm median of each. They take turns, so that a machine whose speed drifts treats them alike.

        A turn has that many `repeats`. Short calls need several, since the first finds the caches filled by another.
        """
        for call in calls:
            call()
        times = [[] for _ in calls]
        for _ in range(rounds):
            for call, own_times in zip(calls, times):
                own_times += [self.once(call) for _ in range(repeats)]
        return list(map(statistics.median, times))

    def peak_bytes(self, call):
        """What a call allocates at its fullest, the result included."""
        if not self.gpu:
            tracemalloc.start()
            call()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return peak
        cupy, sizes = self.kernels.xp, [0]

        class Ledger(cupy.cuda.MemoryHook):
            def malloc_postprocess(self, **event):
                sizes.append(sizes[-1] + event["mem_size"])

            def free_postprocess(self, **event):
                sizes.append(sizes[-1] - event["mem_size"])

        with Ledger():
            call()
        return max(sizes)


def peer(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def table(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    """Floats get three significant digits, and None, for a peer that is missing or was left out, a dash."""
    texts = [
        "–" if c is None else (f"{c:.3g}" if c < 1000 else f"{c:,.0f}") if isinstance(c, float) else str(c)
        for c in cells
    ]
    print(f"| {' | '.join(texts)} |", flush=True)
