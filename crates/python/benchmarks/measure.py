"""Compares typeless loops with their typed twins, and a first call with Numba's if that is installed.

Times are processor time, and the least of rounds in which the contenders take turns.
"""

import importlib.util
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tinsmith

FOLDER = Path(__file__).parent
SIZES = {"leibniz": 30_000_000, "mandelbrot": 600, "collatz": 200_000, "generator": 10_000_000, "primes": 400_000}
ROUNDS = 7


def twins() -> dict[str, tuple[tinsmith.Jitted[..., Any], tinsmith.Function, int]]:
    """Each loop without types and with them, and its argument."""
    loops, typed = runpy.run_path(str(FOLDER / "loops.py")), tinsmith.read(FOLDER / "loops.tin").jit()
    return {name: (tinsmith.jit(loops[name]), typed[name], size) for name, size in SIZES.items()}


def milliseconds(contenders: list[Callable[[int], object]], argument: int) -> list[float]:
    times = [float("inf")] * len(contenders)
    for _ in range(ROUNDS):
        for position, contender in enumerate(contenders):
            start = time.process_time()
            contender(argument)
            times[position] = min(times[position], 1e3 * (time.process_time() - start))
    return times


def first_call(decorate: Callable[[Any], Any], function: Callable[..., Any]) -> Callable[[int], object]:
    return lambda argument: decorate(function)(argument)


def main() -> None:
    decorators: list[Callable[[Any], Any]] = [tinsmith.jit]
    if importlib.util.find_spec("numba"):
        decorators.append(importlib.import_module("numba").njit)
    print("| Loop | Typeless, ms | Typed, ms | Ratio | First call, ms | Numba's, ms | Ratio |\n" + "|---" * 7 + "|")
    for name, (typeless, typed, size) in twins().items():
        ours, twin = milliseconds([typeless, typed], size)
        first, *peer = milliseconds([first_call(each, typeless.source.function) for each in decorators], 2)
        against_peer = f"{peer[0]:.0f} | {first / peer[0]:.3f}" if peer else "- | -"
        print(f"| `{name}` | {ours:.1f} | {twin:.1f} | {ours / twin:.2f} | {first:.1f} | {against_peer} |")


if __name__ == "__main__":
    main()
