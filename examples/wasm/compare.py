#!/usr/bin/env python3
"""Times the engine beside Wasmtime, which `pip install wasmtime` provides, on each WASI program of a folder."""

import argparse
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

PEER = "Wasmtime"
LEVELS = ["-O0", "-O1", "-O2"]
MARKER = "wasm"

# Milliseconds, by phase, contender and program.
Times = dict[tuple[str, str, str], float]


def run_peer(program: Path) -> None:
    """Does what `tinsmith-wasm run --time` does, with Wasmtime's defaults but for threads."""
    import wasmtime

    config = wasmtime.Config()
    config.parallel_compilation = False
    engine, code = wasmtime.Engine(config), program.read_bytes()
    store, linker, wasi = wasmtime.Store(engine), wasmtime.Linker(engine), wasmtime.WasiConfig()
    wasi.argv = [str(program)]
    wasi.inherit_stdout()
    store.set_wasi(wasi)
    linker.define_wasi()

    start = time.process_time()
    module = wasmtime.Module(engine, code)
    compiled = time.process_time()
    entry = linker.instantiate(store, module).exports(store)["_start"]
    assert isinstance(entry, wasmtime.Func)
    entry(store)
    end = time.process_time()
    print(f"compile_ms={(compiled - start) * 1e3}\nrun_ms={(end - compiled) * 1e3}", file=sys.stderr)


def measure(programs: list[Path], commands: dict[str, list[str]], rounds: int) -> Times:
    """The medians of rounds in which the contenders take turns. All must print the same."""
    samples: dict[tuple[str, str, str], list[float]] = {}
    for program in programs:
        outputs = set()
        for contender, command in list(commands.items()) * rounds:
            done = subprocess.run([*command, str(program)], capture_output=True, check=False)
            outputs.add(done.stdout)
            errors = done.stderr.decode(errors="replace")
            if done.returncode != 0 or len(outputs) > 1:
                sys.exit(f"{program}: {contender} fails, or prints something else than the others\n{errors}")
            for phase, milliseconds in re.findall(r"^(compile|run)_ms=(.*)$", errors, re.MULTILINE):
                samples.setdefault((phase, contender, program.stem), []).append(float(milliseconds))
    return {key: statistics.median(values) for key, values in samples.items()}


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = "|---" + "|--:" * (len(header) - 1) + "|"
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], rule, *lines[1:]])


def report(times: Times, names: list[str], levels: list[str]) -> str:
    def cell(milliseconds: float) -> str:
        return f"{milliseconds:.0f}" if milliseconds >= 100 else f"{milliseconds:.1f}"

    absolute, relative = [], []
    for phase in ["compile", "run"]:
        for contender in [*levels, PEER]:
            absolute.append([f"{phase} {contender}", *(cell(times[phase, contender, name]) for name in names)])
        for level in levels:
            ratios = [times[phase, level, name] / times[phase, PEER, name] for name in names]
            ratios.append(statistics.geometric_mean(ratios))
            relative.append([f"{phase} {level} / {PEER}", *(f"{ratio:.2f}" for ratio in ratios)])
    return table(["ms", *names], absolute) + "\n\n" + table(["Ratio", *names, "geometric mean"], relative)


def update(page: Path, tables: str) -> None:
    before, opening, rest = page.read_text().partition(f"<!-- {MARKER} -->")
    _, closing, after = rest.partition(f"<!-- /{MARKER} -->")
    if not closing:
        sys.exit(f"{page} has no `<!-- {MARKER} -->` and `<!-- /{MARKER} -->`")
    page.write_text(f"{before}{opening}\n\n{tables}\n\n{closing}{after}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a folder of .wasm files, or one file")
    parser.add_argument("--engine", default=Path(__file__).resolve().parents[2] / "target/release/tinsmith-wasm")
    parser.add_argument("-O", dest="levels", action="append", choices="0123", help="a level to time; 0 to 2 by default")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--update", type=Path, metavar="PAGE", help="also write the tables into this page")
    parser.add_argument("--peer", action="store_true", help="only run one file under Wasmtime")
    arguments = parser.parse_args()
    if arguments.peer:
        return run_peer(arguments.path)

    programs = [arguments.path] if arguments.path.is_file() else sorted(arguments.path.glob("*.wasm"))
    if not programs:
        sys.exit(f"{arguments.path} has no .wasm file")
    levels = [f"-O{level}" for level in arguments.levels] if arguments.levels else LEVELS
    commands = {PEER: [sys.executable, __file__, "--peer"]}
    commands |= {level: [str(arguments.engine), level, "run", "--time"] for level in levels}
    tables = report(measure(programs, commands, arguments.rounds), [each.stem for each in programs], levels)
    print(tables)
    if arguments.update:
        update(arguments.update, tables)


if __name__ == "__main__":
    main()
