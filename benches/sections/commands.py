"""Every command that reads a spec, in every format, at two sizes."""

import shlex
from collections.abc import Callable, Iterable

from bench import Bench, Run
from tables import at_two_sizes

COMMANDS = """
    show DRAIN
    show DRAIN --format json
    show DRAIN --origin
    show DRAIN --origin --format json
    check DRAIN
    check DRAIN --format json
    DRAIN --first
    DRAIN --first --all
    DRAIN --first --format json
    DRAIN --first --format html
    DRAIN --first --format csv
    DRAIN --first --from RESULT
    CONFLICT --first --best-effort
    CONFLICT --first --best-effort --format json
    why DRAIN svc0 r0-1 --first
    why DRAIN svc0 r0-1 --first --format json
    query DRAIN '[m.load.cpu for m in machines]' --first
    query DRAIN '[m.load.cpu for m in machines]' --first --format json
    diff CONSOLIDATE --drain rack=r0 --first
    diff CONSOLIDATE --drain rack=r0 --first --format json
    roll CONSOLIDATE --each rack
    roll CONSOLIDATE --each machine
    roll CONSOLIDATE --each machine --format json
    export DRAIN --first --as ansible
    export DRAIN --first --as csv
    export DRAIN --first --as dot
    export DRAIN --first --as mermaid
"""
ENCODINGS = """
    export DRAIN --as lp
    export DRAIN --as cnf
"""
STUDIES = """
    survive CONSOLIDATE --lose machine
    survive CONSOLIDATE --lose machine --format json
    survive CONSOLIDATE --lose machine --format csv
    survive CONSOLIDATE --lose machine --format html
    survive CONSOLIDATE --lose rack
    headroom CONSOLIDATE svc0
    whatif DRAIN --sweep roles.svc0.needs.cpu=100m..2:100m --first
    size BUY --lose zone --first
"""


def commands(bench: Bench) -> str:
    return on_fleets(bench, COMMANDS, bench.sizes(1000, 10_000))


def encodings(bench: Bench) -> str:
    return on_fleets(bench, ENCODINGS, (12, 40))


def studies(bench: Bench) -> str:
    return on_fleets(bench, STUDIES, bench.sizes(100, 1000))


def on_fleets(bench: Bench, script: str, sizes: tuple[int, int]) -> str:
    def file(word: str, size: int) -> object:
        if word != "RESULT":
            return bench.generated(word.lower(), size)
        result = bench.scratch / f"result-{size}.json"
        bench.plan_once(bench.generated("drain", size), "--first", "-o", result)
        return result

    return at_two_sizes("Command", (f"{size:,} machines" for size in sizes), measured(bench, script, sizes, file))


def measured(
    bench: Bench, script: str, sizes: Iterable[int], file: Callable[[str, int], object]
) -> Iterable[tuple[str, list[Run]]]:
    """Runs each line at each size. `file` gives the path that a word in capitals stands for."""
    for line in map(str.strip, script.strip().splitlines()):
        arguments = ([file(word, size) if word.isupper() else word for word in shlex.split(line)] for size in sizes)
        # A check that fails, or a proof that there is no plan, is an answer too.
        yield f"`plan {line}`", [bench.plan(*words, codes=(0, 1)) for words in arguments]
