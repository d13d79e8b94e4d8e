#!/usr/bin/env python3
"""Checks that variance.Y is the variance that is seen between renders with different seeds.

Prints three figures for each scene and strategy, and fails if one is out of bounds:

ratio      the mean claimed variance over the mean seen one, each pixel divided by mean² + 0.01
within 2x  the share of lit pixels whose claim, in one render, is within a factor of 2 of what is seen
coverage   the share of lit pixels' 95% intervals that hold the mean over the seeds

What is seen is itself noisy: with fewer than about 16 seeds, even exact claims often miss it by 2x. A few pixels at a
lamp's edge may hold most of the variance, so the ratio comes with its standard error. If that is large, use more seeds.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import OpenEXR  # type: ignore[import-untyped, import-not-found, unused-ignore]

BOUNDS = {"ratio": (0.85, 1.15), "within 2x": (0.8, 1.0), "coverage": (0.9, 0.98)}
LUMINANCE = {"R": 0.2126, "G": 0.7152, "B": 0.0722}


def render(command: list[str]) -> np.ndarray:
    """The luminance and its claimed variance."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*command, "-o", folder], capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        channels = OpenEXR.File(str(Path(folder, "render.exr")), separate_channels=True).channels()
    luminance = sum(weight * channels[name].pixels.astype(float) for name, weight in LUMINANCE.items())
    return np.stack([luminance, channels["variance.Y"].pixels])


def figures(values: np.ndarray, claims: np.ndarray) -> dict[str, float]:
    """Both arrays are indexed by seed first. A lit pixel is one that differs between seeds by more than rounding."""
    seeds = len(values)
    mean, seen = values.mean(axis=0), values.var(axis=0, ddof=1)
    scale = mean**2 + 0.01
    lit = seen > (1e-6 * mean) ** 2
    if not lit.any():
        sys.exit("every seed gives the same picture, so there is no variance to check")
    # A value is nearer to a mean that it is part of, by the factor 1 - 1 / seeds in variance.
    covered = (values - mean) ** 2 <= 1.96**2 * claims * (1 - 1 / seeds)
    return {
        "ratio": float((claims / scale).mean() / (seen / scale).mean()),
        "within 2x": float(((claims <= 2 * seen) & (seen <= 2 * claims))[:, lit].mean()),
        "coverage": float(covered[:, lit].mean()),
    }


def ratio_error(values: np.ndarray, claims: np.ndarray) -> float:
    """By the jackknife over the seeds."""
    seeds = len(values)
    ratios = [figures(np.delete(values, seed, 0), np.delete(claims, seed, 0))["ratio"] for seed in range(seeds)]
    return float(np.sqrt((seeds - 1) * np.var(ratios)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the path of mistrace")
    parser.add_argument("scenes", nargs="*", default=["cornell-box", "veach-mis"], help="names or files")
    parser.add_argument("--strategies", default="power,auto", help="default: %(default)s")
    parser.add_argument("--size", default="96x64", help="default: %(default)s")
    parser.add_argument("--spp", default="256", help="default: %(default)s")
    parser.add_argument("--seeds", type=int, default=32, help="default: %(default)s")
    args = parser.parse_intermixed_args()
    if args.seeds < 3:
        parser.error("a spread and its error need at least 3 seeds")

    failed = False
    for scene in args.scenes:
        for strategy in args.strategies.split(","):
            command = [args.binary, "render", scene, "--strategy", strategy, "--size", args.size, "--spp", args.spp]
            renders = np.stack([render([*command, "--seed", str(seed)]) for seed in range(args.seeds)])
            measured = figures(renders[:, 0], renders[:, 1])
            error = ratio_error(renders[:, 0], renders[:, 1])
            outside = [name for name, (low, high) in BOUNDS.items() if not low <= measured[name] <= high]
            verdict = f"FAILED: {', '.join(outside)}" if outside else "ok"
            listed = ", ".join(f"{name} {value:.3f}" for name, value in measured.items())
            print(f"{scene} under {strategy}: {listed} (ratio ± {error:.3f}): {verdict}", flush=True)
            failed |= bool(outside)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
