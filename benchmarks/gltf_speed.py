"""Times the installed `drawless` command from glTF to GLB beside its peers, and prints a table. Linux and macOS.

`drawless`, gltfpack and gltf-transform (npm: gltfpack, @gltf-transform/cli) must be on PATH.
"""

import argparse
import tempfile
from pathlib import Path

from speed import AFTER_GLTF_EXPORT, Bench, Run

TOOLS = ("drawless", *AFTER_GLTF_EXPORT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levels", nargs="+", type=Path, help=".glb and .gltf files")
    parser.add_argument("--rounds", type=int, default=5, help="the tools take turns, and each one's median counts")
    arguments = parser.parse_args()
    totals = dict.fromkeys(TOOLS, 0.0)
    print(f"| Level | {' | '.join(TOOLS)} |\n|---|{'---|' * len(TOOLS)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), patience=600)

        def run(tool: str, level: Path) -> Run:
            if tool in AFTER_GLTF_EXPORT:
                return bench.pack(tool, level)
            return bench.run(tool, level, "-o", bench.folder / "out", "--format", "glb", "--force")

        for level in arguments.levels:
            rounds = [[run(tool, level) for tool in TOOLS] for _ in range(arguments.rounds)]
            medians = [sorted(runs, key=lambda each: each.seconds)[len(runs) // 2] for runs in zip(*rounds)]
            totals = {tool: totals[tool] + each.seconds for tool, each in zip(TOOLS, medians)}
            print(f"| {level.stem} |", *(f"{each.seconds:.2f} s, {each.megabytes:,.0f} MB |" for each in medians))
    print("| All |", *(f"{seconds:.2f} s |" for seconds in totals.values()))
    print(f"\nDrawless is {totals['gltf-transform'] / totals['drawless']:.2f} times as fast as glTF-Transform.")


if __name__ == "__main__":
    main()
