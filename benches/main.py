"""Measures `plan`, and prints the tables of docs/performance.md."""

import argparse
import hashlib
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench import Bench, UnexpectedExit
from sections import applying, commands, conflicts, kubernetes, machine, profiles, public, race, scale

BENCHES = Path(__file__).resolve().parent
MANUAL = BENCHES.parent / "docs/performance.md"

Section = Callable[[Bench], str]
GENERATED: list[Section] = [
    machine.machine,
    race.race,
    scale.gaps,
    scale.growth,
    scale.extremes,
    commands.commands,
    commands.encodings,
    commands.studies,
    scale.sizing,
    conflicts.conflicts,
    profiles.profiles,
    applying.applying,
    kubernetes.cluster,
]
PUBLIC: list[Section] = [public.records, public.roadef, kubernetes.manifests]
SECTIONS = {section.__name__: section for section in GENERATED + PUBLIC}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} [default: all]")
    parser.add_argument("--data", type=lambda path: Path(path).resolve(), metavar="FOLDER", help="the public data")
    parser.add_argument("--jsonnet", metavar="PROGRAM", help="also compile the profiles with this Jsonnet")
    parser.add_argument("--target", type=lambda path: Path(path).resolve(), required=True, help=argparse.SUPPRESS)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="put the tables into docs/performance.md")
    mode.add_argument("--trial", action="store_true", help="cut sizes and time limits, to try the benchmarks out")
    args = parser.parse_args()
    for name in set(args.sections) - SECTIONS.keys():
        parser.error(f"there is no section {name}; there are {', '.join(SECTIONS)}")
    return args


def cache_in(folder: Path) -> Path:
    """A change to any generator starts it afresh."""
    generators = sorted([*BENCHES.glob("inputs/*.py"), *BENCHES.glob("generators/*.rs")])
    cache = folder / f"inputs-{hashlib.sha256(b''.join(map(Path.read_bytes, generators))).hexdigest()[:12]}"
    for stale in set(folder.glob("inputs-*")) - {cache}:
        shutil.rmtree(stale)
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def write(name: str, figures: str) -> None:
    start, end = f"<!-- benches/run {name} -->\n", "<!-- end -->"
    place = re.compile(f"{start}.*?{end}", re.DOTALL)
    text, found = place.subn(lambda _: f"{start}\n{figures}\n\n{end}", MANUAL.read_text())
    if found != 1:
        raise SystemExit(f"{MANUAL} must have one place that is marked for {name}")
    MANUAL.write_text(text)


def measure(name: str, args: argparse.Namespace) -> None:
    folder, started = args.target / "benches", time.monotonic()
    cache = cache_in(folder)
    print(f"## {name}\n", flush=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        bench = Bench(args.target / "release", cache, Path(scratch), args.data or Path(), args.jsonnet, args.trial)
        figures = SECTIONS[name](bench)
    print(f"Measured {name} in {time.monotonic() - started:.0f} s.\n", file=sys.stderr)
    if args.write:
        write(name, figures)


def main() -> None:
    args, failed = arguments(), []
    for name in args.sections or SECTIONS:
        if SECTIONS[name] in PUBLIC and not args.data:
            print(f"Skipped {name}: it needs --data FOLDER.", file=sys.stderr)
            continue
        try:
            measure(name, args)
        except (UnexpectedExit, OSError) as fault:
            print(fault, file=sys.stderr)
            failed.append(name)
    if failed:
        raise SystemExit(f"Not measured: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
