"""Each refusal of an oversized input, under caps on memory and time that only a blow-up reaches."""

import gc
import multiprocessing
import os
import re
import resource
import tempfile

import psutil
import pytest

from evofleet import BadInput
from tests.unit.inputs.oversized import CASES

_BYTES, _CPU_SECONDS = 640 * 2**20, 30  # beyond what the process and its input take already
_WARM = ["evofleet.api", "evofleet.client.build.plan", "evofleet.client.data.excel", "jsonschema"]


def refuse(name, folder):
    # Arrow's own allocator reserves a gigabyte, and OpenBLAS a buffer for each core.
    os.environ.update(ARROW_DEFAULT_MEMORY_POOL="system", OMP_NUM_THREADS="1")
    os.chdir(folder)
    gc.disable()  # it would take most of the time
    refusal, make = CASES[name]
    read, process = make(), psutil.Process()
    for limit, cap in (
        (resource.RLIMIT_DATA, process.memory_info().data + _BYTES),
        (resource.RLIMIT_CPU, round(sum(process.cpu_times())) + _CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(limit, (cap, cap))
    with pytest.raises(BadInput) as error:
        read()
    assert re.search(refusal, str(error.value)), str(error.value)[:1000]
    assert len(str(error.value)) < 1000


@pytest.mark.parametrize("name", CASES)
def test_an_oversized_input_is_refused_within_the_caps(name):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *_WARM])
    with tempfile.TemporaryDirectory() as folder:  # pytest would keep the large files
        child = context.Process(target=refuse, args=(name, folder))
        child.start()
        child.join()
    assert child.exitcode == 0
