#!/usr/bin/env python3
"""Compares strategies at equal time on the built-in scenes, and prints each one's efficiency over the first's.

    strategies.py BINARY [--seconds S] [--scenes A,B] [--strategies A,B]

The error is measured between two seeds, so it needs no reference. Nothing is trimmed: fireflies count in full.
"""

import argparse
import subprocess
import tempfile
import time

import numpy as np
import OpenEXR

SCENES = "veach-mis,cornell-box,sunset,lanterns,door-ajar,fog"
METHODS = ["guiding", "selection", "splitting", "adaptive", "light-paths"]
STRATEGIES = ",".join(["power", "auto", *(f"auto:{method}=off" for method in METHODS)])


def render(binary: str, scene: str, strategy: str, seconds: float, seed: int) -> tuple[np.ndarray, float]:
    """An image, and the seconds that the whole process took."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--strategy", strategy, "--time", f"{seconds}s", "--seed", str(seed), "--size", "256x160"]
        start = time.perf_counter()
        subprocess.run([binary, "render", scene, "-o", folder, *flags], check=True, capture_output=True)
        taken = time.perf_counter() - start
        channels = OpenEXR.File(f"{folder}/render.exr", separate_channels=True).channels()
        return np.stack([channels[name].pixels for name in "RGB"], axis=-1).astype(float), taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--scenes", default=SCENES)
    parser.add_argument("--strategies", default=STRATEGIES)
    args = parser.parse_args()
    strategies = args.strategies.split(",")
    print("| scene | " + " | ".join(f"`{name}`" for name in strategies) + " |\n" + "|---" * (len(strategies) + 1) + "|")
    for scene in args.scenes.split(","):
        pairs = [[render(args.binary, scene, name, args.seconds, seed) for seed in (1, 2)] for name in strategies]
        truth = np.median([image for pair in pairs for image, _ in pair], axis=0)
        costs = [np.mean((a - b) ** 2 / (truth**2 + 0.01)) * (first + second) for (a, first), (b, second) in pairs]
        print(f"| {scene} | " + " | ".join(f"{costs[0] / cost:.1f}" for cost in costs) + " |", flush=True)


if __name__ == "__main__":
    main()
