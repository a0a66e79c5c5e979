"""Figures as Markdown."""

import math
from collections.abc import Iterable, Sequence

from bench import Run


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Each row is printed as soon as it is measured."""
    lines = []

    def add(line: str) -> None:
        print(line, flush=True)
        lines.append(line)

    add(f"| {' | '.join(head)} |")
    add("|---" * len(head) + "|")
    for row in rows:
        add(f"| {' | '.join(row)} |")
    print()
    return "\n".join(lines)


def at_two_sizes(subject: str, sizes: Iterable[str], rows: Iterable[tuple[str, Sequence[Run]]]) -> str:
    def cells(label: str, small: Run, large: Run) -> list[str]:
        return [label, cost(small), cost(large), f"{large.seconds / small.seconds:.1f}×"]

    return table([subject, *sizes, "Time grows"], (cells(label, *runs) for label, runs in rows))


def duration(seconds: float) -> str:
    """To two digits, or to the second."""
    return f"{seconds:.{max(0, 1 - math.floor(math.log10(seconds)))}f} s"


def cost(run: Run) -> str:
    return f"{duration(run.seconds)}, {run.megabytes:,.0f} MB"


def number(value: float) -> str:
    return f"{value:,.12g}"
