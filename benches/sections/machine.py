"""What the figures are taken on."""

import os
import re
from importlib.metadata import version
from pathlib import Path

from bench import Bench
from tables import table


def machine(_: Bench) -> str:
    processor = next(iter(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())), os.uname().machine)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    row = [processor, str(len(os.sched_getaffinity(0))), f"{memory:.0f} GiB", version("ortools")]
    return table(["Processor", "Cores", "Memory", "OR-Tools"], [row])
