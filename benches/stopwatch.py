"""Usage: stopwatch.py OUTPUT COMMAND... Prints the command's exit code, wall time and peak memory in KiB.

A child's peak memory starts at its parent's, so this is a process of its own, and imports next to nothing.
"""

import os
import sys
import time

output, *command = sys.argv[1:]
streams = [(os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=streams), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss)
