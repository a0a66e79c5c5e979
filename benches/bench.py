"""What every section needs: inputs on disk, and measured runs."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path

from inputs import Block, generate
from inputs.writing import to_yaml

STOPWATCH = Path(__file__).with_name("stopwatch.py")
REPEATED_BELOW_SECONDS = 0.3


class UnexpectedExit(Exception):
    pass


@dataclass(frozen=True)
class Run:
    code: int
    seconds: float
    megabytes: float
    output: bytes

    def result(self) -> Block:
        result: Block = json.loads(self.output)
        return result

    def values(self) -> list[float] | None:
        """Those of the goals, if there is a plan."""
        return [goal["value"] for goal in self.result().get("objective", [])] or None

    def keeps_to(self, limit: float) -> bool:
        return self.seconds <= limit * 1.1 + 0.02

    def first_goal(self) -> tuple[str, float, float]:
        """The name, value and bound of the first goal that is not 0."""
        goal = next(goal for goal in self.result()["objective"] if goal["value"])
        return goal["name"], goal["value"], goal["bound"] or 0


@dataclass(frozen=True)
class Bench:
    binaries: Path
    cache: Path
    scratch: Path
    data: Path
    jsonnet: str | None
    trial: bool
    """Sizes and time limits are cut down, to try the benchmarks out."""

    def sizes(self, small: int, large: int) -> tuple[int, int]:
        return (small // 10, large // 10) if self.trial else (small, large)

    def seconds(self, limit: float) -> float:
        return limit / 30 if self.trial else limit

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file or folder that `make` writes, unless an earlier run has."""
        path = self.cache / name
        if not path.exists():
            make(self.scratch / name)
            (self.scratch / name).rename(path)
        return path

    def generated(self, family: str, size: int, seed: int = 1) -> Path:
        name = f"{family}-{size}-{seed}.yaml"
        return self.cached(name, lambda path: path.write_text(to_yaml(generate(family, size, seed))))

    def written(self, spec: Block, name: str = "spec.yaml") -> Path:
        path = self.scratch / name
        path.write_text(to_yaml(spec))
        return path

    def once(self, *command: object, codes: Container[int] = (0,)) -> Run:
        """Runs any program. An exit code that is not in `codes` ends the section."""
        output, words = self.scratch / "output", [str(word) for word in command]
        watch = [sys.executable, "-I", "-S", str(STOPWATCH), str(output), *words]
        report = subprocess.run(watch, input="", capture_output=True, text=True, cwd=self.scratch, check=False)
        code, seconds, kibibytes = report.stdout.split() or ["-1", "0", "0"]
        if int(code) not in codes:
            raise UnexpectedExit(f"{shlex.join(words)} ended with {code}:\n{report.stderr}")
        return Run(int(code), float(seconds), int(kibibytes) * 1024 / 1e6, output.read_bytes())

    def plan_once(self, *arguments: object, codes: Container[int] = (0,)) -> Run:
        return self.once(self.binaries / "plan", *arguments, codes=codes)

    def plan(self, *arguments: object, codes: Container[int] = (0,)) -> Run:
        """A short run is repeated, and the one with the median time counts."""
        runs = [self.plan_once(*arguments, codes=codes)]
        if runs[0].seconds < REPEATED_BELOW_SECONDS and not self.trial:
            runs += [self.plan_once(*arguments, codes=codes) for _ in range(4)]
        return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]

    def within(self, seconds: float, spec: Path) -> Run:
        """The best plan in that time, if there is one."""
        return self.plan_once(spec, "--time-limit", f"{seconds:.3f}s", "--format", "json", codes=(0, 3))
