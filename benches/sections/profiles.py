"""Composition: a site of prototypes and overrides, compiled to profiles."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import Bench, Run
from inputs import site
from sections.commands import measured
from tables import at_two_sizes

COMMANDS = """
    check SITE
    show SITE machines.host1 --origin
    SITE --format json
    diff SITE --set prototypes.aspect0.config.section0.key0=1
"""


def profiles(bench: Bench) -> str:
    sizes = bench.sizes(500, 5000)
    sites = {size: bench.cached(f"site-{size}", partial(site.write, count=size)) for size in sizes}

    def export(size: int) -> Run:
        return bench.plan_once("export", sites[size] / "site.yaml", "--as", "profiles", "-o", f"ours-{size}")

    def jsonnet(size: int) -> Run:
        ours, theirs = bench.scratch / f"ours-{size}", bench.scratch / f"theirs-{size}"
        theirs.mkdir()
        run = bench.once(bench.jsonnet, "-m", theirs, sites[size] / "site.jsonnet")
        for name in (f"host{n}.json" for n in range(size)):
            assert config(ours / name) == config(theirs / name), f"{name} differs"
        return run

    def rows() -> Iterator[tuple[str, list[Run]]]:
        yield from measured(bench, COMMANDS, sizes, lambda _, size: sites[size] / "site.yaml")
        yield "`plan export SITE --as profiles`", list(map(export, sizes))
        yield "the same again, with nothing to write", list(map(export, sizes))
        if bench.jsonnet:
            version = bench.once(bench.jsonnet, "--version").output.split()[-1].decode()
            yield f"Jsonnet {version}, for the same profiles", list(map(jsonnet, sizes))

    return at_two_sizes("Command", (f"{size:,} machines" for size in sizes), rows())


def config(profile: Path) -> object:
    return json.loads(profile.read_text())["config"]
