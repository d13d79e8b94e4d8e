"""Measures long renders, and fails where a figure is out of bounds.

Usage: python3 -u tests/external/long_renders.py BINARY [error|kills|shards|time|large|saving|million ...]

`time`, `large` and `saving` need an idle machine. All take about ten minutes on one core.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR  # type: ignore[import-not-found, import-untyped, unused-ignore]

BINARY = str(Path(sys.argv[1]).resolve())
LIVING_ROOM = Path(__file__).resolve().parents[3] / "shared/scenes/mitsuba/living-room/scene.xml"
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])


def start(line: str, *more: object) -> subprocess.Popen[bytes]:
    return subprocess.Popen([BINARY, "--quiet", *line.split(), *map(str, more)], stderr=subprocess.DEVNULL)


def run(line: str, *more: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a command that writes to `out`."""
    began = time.perf_counter()
    _, status, usage = os.wait4(start(line, "-o", "out", *more).pid, 0)
    assert status == 0, line
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def channels(*names: str) -> Any:
    with OpenEXR.File("out/render.exr", separate_channels=True) as exr:
        return np.stack([exr.channels()[name].pixels for name in names], axis=-1).astype(float)


def summary() -> Any:
    return json.loads(Path("out/summary.json").read_text())


def error() -> bool:
    """Each render is held against the mean of all twenty, or against a long render in the pixels where they differ most.

    That mean is no reference on the rim of a tiny lamp, which most of the renders never see.
    """
    holds = True
    for scene in ["cornell-box --size 96x96", "veach-mis --size 90x60", "furnace --size 96x96"]:
        renders, counts = [], []
        for seed in range(20):
            run(f"render {scene} --error 2% --seed {seed} --overwrite")
            renders.append(channels("R", "G", "B"))
            counts.append(summary()["spp"])
        images = np.array(renders)
        truth = images.mean(axis=0)
        terms = (images - truth) ** 2 / (truth**2 + 0.01) * 20 / 19
        for index in np.argsort(terms.sum(axis=(0, 3)), axis=None)[-16:]:
            y, x = np.unravel_index(index, truth.shape[:2])
            run(f"render {scene} --crop {x},{y},1x1 --strategy power --sampler sobol --spp 262144 --seed 20 --overwrite")
            exact = channels("R", "G", "B")[0, 0]
            terms[:, y, x] = (images[:, y, x] - exact) ** 2 / (exact**2 + 0.01)
        errors = 100 * np.sqrt(terms.mean(axis=(1, 2, 3)))
        within = ((1.5 <= errors) & (errors <= 2.3)).sum()
        print(f"{scene}: true error {errors.mean():.2f}% on average, {errors.min():.2f}% to {errors.max():.2f}%", end="")
        print(f", {within} seeds within bounds, {min(counts)} to {max(counts)} spp")
        holds &= bool(1.5 <= errors.mean() and (errors > 2.3).sum() <= 2)
    return holds


def kills() -> bool:
    line, chance, killed, renders = "render cornell-box --size 24x24 --spp 500", random.Random(0), 0, 0
    seconds, _ = run(line)
    whole = Path("out/render.exr").read_bytes()
    while killed < 50:
        renders += 1
        while True:
            process = start(line, "--resume", "--save-every", "10ms", "-o", f"killed-{renders}")
            time.sleep(chance.uniform(0, seconds / 2))
            process.kill()
            if process.wait() != -signal.SIGKILL:
                break
            killed += 1
        if process.returncode != 0 or Path(f"killed-{renders}/render.exr").read_bytes() != whole:
            return False
    print(f"{killed} kills in {renders} renders, each of which ended in the bits of an unbroken one")
    return True


def shards() -> bool:
    """Variances are taken between seeds, so they need no reference."""
    holds = True
    for strategy, spp, counts, seeds in [("power", 256, [4], 12), ("auto", 1024, [4, 16, 256], 6)]:
        line, results = f"render cornell-box --size 32x32 --strategy {strategy} --spp {spp}", {}
        for count in [1, *counts]:
            renders = []
            for seed in range(seeds if count < 256 else 2):
                for index in range(count):
                    assert start(line, "--seed", seed, "--shard", f"{index}/{count}", "-o", index).wait() == 0
                run("merge", *range(count))
                renders.append(channels("R", "G", "B", "variance.Y"))
            results[count] = np.array(renders)
        truth = results[1][..., :3].mean(axis=0) @ LUMINANCE
        scale = truth**2 + 0.01
        alone = ((results[1][..., :3] @ LUMINANCE).var(axis=0, ddof=1) / scale).mean()
        for count in counts:
            luminance = results[count][..., :3] @ LUMINANCE
            seen = (luminance.var(axis=0, ddof=1) / scale).mean()
            claimed = (results[count][..., 3].mean(axis=0) / scale).mean() / seen
            gaps = (luminance.mean(axis=0) - truth) / np.sqrt(scale)
            z = gaps.mean() / np.sqrt((seen / len(luminance) + alone / seeds) / gaps.size)
            ratio = np.sqrt(seen / alone)
            print(f"{strategy}, {count} shards of {spp} spp in all: {ratio:.2f}x the error of one render", end=", ")
            print(f"variance map {claimed:.2f}x the variance between seeds, means differ by {z:+.1f} deviations")
            holds &= bool(abs(z) < 4 and (count > 4 or 0.85 < claimed < 1.15) and (strategy == "auto" or ratio <= 1.1))
    return holds


def on_time() -> bool:
    holds = True
    for scene, size in [("cornell-box", "256x256"), (LIVING_ROOM, "1920x1080")]:
        seconds, _ = run(f"render --time 10s --size {size} --overwrite", scene)
        print(f"--time 10s at {size}: {seconds:.2f} s")
        holds &= abs(seconds - 10) <= 0.5
    return holds


def large() -> bool:
    line = "render cornell-box --size 3840x2160 --overwrite"
    seconds, megabytes = run(f"{line} --time 15s")
    process = start(f"{line} --time 1m -o out")
    time.sleep(3)
    began = time.perf_counter()
    process.terminate()
    status, delay = process.wait(), time.perf_counter() - began
    print(f"3840x2160: {megabytes:.0f} MB, --time 15s took {seconds:.2f} s, SIGTERM took {delay:.2f} s")
    return megabytes < 2000 and status == 130 and delay < 2


def saving() -> bool:
    """The share of the time in which a file is being written, which its temporary name shows."""
    holds = True
    for size in ["256x256", "1280x720"]:
        process, polls, busy = start(f"render cornell-box --size {size} --time 45s -o saving-{size}"), 0, 0
        ending = time.perf_counter() + 43
        while time.perf_counter() < ending:
            time.sleep(0.002)
            polls += 1
            busy += any(Path(f"saving-{size}").glob(".mistrace-*"))
        holds &= process.wait() == 0 and busy < 0.02 * polls
        print(f"{size}: saves on the way took {100 * busy / polls:.2f}% of the time")
    return holds


def million() -> bool:
    line = "render cornell-box --size 32x32 --crop 15,24,2x2 --strategy"
    _, few = run(f"{line} power --spp 10000")
    estimates = []
    for strategy in ["auto", "power"]:
        _, many = run(f"{line} {strategy} --spp 1000000 --overwrite")
        estimates.append((channels("R", "G", "B") @ LUMINANCE, channels("variance.Y")[..., 0]))
    z = np.abs((estimates[0][0] - estimates[1][0]) / np.sqrt(estimates[0][1] + estimates[1][1])).max()
    print(f"a million spp: auto and power within {z:.1f} deviations; {many:.0f} MB, against {few:.0f} MB at 10,000")
    return bool(z < 4 and many < few + 5)


MEASUREMENTS = {"error": error, "kills": kills, "shards": shards, "time": on_time, "large": large}
MEASUREMENTS |= {"saving": saving, "million": million}

with tempfile.TemporaryDirectory() as temporary:
    os.chdir(temporary)
    failed = [name for name in sys.argv[2:] or MEASUREMENTS if not MEASUREMENTS[name]()]
sys.exit(f"out of bounds: {', '.join(failed)}" if failed else None)
