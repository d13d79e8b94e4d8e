#!/usr/bin/env python3
"""Measures what docs/compare.md says of `compare` and `diff`.

    compare_figures.py BINARY [diff] [theory] [error] [time] [--size N]

`time` wants an idle machine, and is only run when it is named.
"""

import argparse
import collections
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

CORNELL_BOX = Path(__file__).resolve().parents[2] / "scenes" / "cornell-box.toml"
VERDICTS = {0: "agree", 1: "differ", 3: "cannot tell"}


class Bench:
    def __init__(self, binary: str, folder: Path, size: int) -> None:
        self.binary, self.folder, self.size = str(Path(binary).resolve()), folder, size

    def run(self, line: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([self.binary, *line.split()], cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode not in (VERDICTS if line.startswith("diff") else [0]):
            sys.exit(f"{line}: {done.stderr}")
        return done

    def compare(self, line: str) -> dict[str, Any]:
        strategies = json.loads(self.run(f"compare {line} --json").stdout)["strategies"]
        return {strategy["name"]: strategy for strategy in strategies}

    def seconds(self, line: str) -> float:
        start = time.perf_counter()
        self.run(line)
        return time.perf_counter() - start

    def diff(self) -> bool:
        """21 seeds make 210 pairs."""
        flags = f"--size {self.size}x{self.size} --spp 256"
        for seed in range(21):
            self.run(f"render cornell-box {flags} --seed {seed} -o {seed}")
        brighter, changes = re.subn(r'strength = "', 'strength = "1.02 * ', CORNELL_BOX.read_text())
        assert changes == 1
        (self.folder / "brighter.toml").write_text(brighter)
        self.run(f"render brighter.toml {flags} --seed 99 -o brighter")
        pairs = list(itertools.combinations(range(21), 2))
        same = collections.Counter(VERDICTS[self.run(f"diff {a} {b}").returncode] for a, b in pairs)
        other = collections.Counter(VERDICTS[self.run(f"diff {seed} brighter").returncode] for seed in range(21))
        print(f"diff: other seeds {dict(same)}; a lamp 2% too bright {dict(other)}")
        return same["agree"] >= 0.9 * len(pairs) and same["differ"] < 0.02 * len(pairs) and other["differ"] == 21

    def theory(self) -> bool:
        found = self.compare(f"veach-mis --size {3 * self.size}x{2 * self.size} --spp 256 --theory-stride 3")
        errors = {name: strategy["rel_mse"] for name, strategy in found.items()}
        ratios = {name: strategy["measured_over_predicted"] for name, strategy in found.items()}
        for name in found:
            print(f"theory: {name} has relMSE {errors[name]:.3g}, measured / predicted {ratios[name]}")
        mis_wins = min(errors["bsdf"], errors["light"]) > 3 * max(errors["balance"], errors["power"])
        # BSDF sampling may have no pixel with plenty of hits, and so no ratio.
        return mis_wins and all(abs(ratios[name] - 1) < 0.1 for name in found if ratios[name] or name != "bsdf")

    def error(self) -> bool:
        scene = f"cornell-box --size {self.size}x{self.size}"
        truth = json.loads(self.run(f"render {scene} --spp 8192 --seed 99 -o truth --json").stdout)["rel_mse"]
        found = self.compare(f"{scene} --spp 1024 --reference truth --theory-stride 0")
        ratios = {name: strategy["rel_mse"] / (strategy["true_rel_mse"] - truth) for name, strategy in found.items()}
        for name, ratio in ratios.items():
            print(f"error: {name} reports {ratio:.3f} of its true relMSE")
        return all(abs(ratio - 1) < 0.2 for ratio in ratios.values())

    def time(self) -> bool:
        ratios = []
        for flags in ["veach-mis --size 384x256 --spp 256", "veach-mis --size 1920x1080 --spp 16"]:
            names = ["bsdf", "light", "balance", "power"]
            alone = sum(self.seconds(f"render {flags} --strategy {name} -o alone") for name in names)
            ratios.append(self.seconds(f"compare {flags} -o together") / alone)
            print(f"time: {flags} takes {ratios[-1]:.2f} times the {alone:.1f} s of its renders")
        default = self.seconds("compare veach-mis")
        print(f"time: with no flags {default:.1f} s")
        return max(ratios) <= 1.2 and default < 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("checks", nargs="*", default=["diff", "theory", "error"])
    parser.add_argument("--size", type=int, default=64)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.binary, Path(folder), arguments.size)
        checks = {"diff": bench.diff, "theory": bench.theory, "error": bench.error, "time": bench.time}
        failed = [name for name in arguments.checks if not checks[name]()]
    if failed:
        sys.exit(f"FAILED: {', '.join(failed)}")


if __name__ == "__main__":
    main()
