"""Renders on a real Slurm cluster, with a task cancelled on the way.

Usage, from the repository's root: ../shared/with-slurm python3 tests/external/slurm.py BINARY
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

BINARY = str(Path(sys.argv[1]).resolve())
RENDER = ["render", "it's a $cene.toml", "--size", "32x32", "--spp", "6000", "--strategy", "power"]


def run(folder: Path, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([BINARY, *arguments], cwd=folder, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == status, (arguments, done.returncode, done.stderr)
    return done


def slurm(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def await_file(path: Path) -> None:
    for _ in range(6000):
        if path.exists():
            return
        time.sleep(0.02)
    sys.exit(f"{path} never appeared")


def await_empty_queue() -> None:
    while slurm("squeue", "--noheader"):
        time.sleep(0.5)


def check(root: Path) -> None:
    (root / RENDER[1]).write_text('import = "cornell-box"\n')
    out = root / 'out "1" %j $HOME'
    command = [*RENDER, "-o", out.name, "--slurm", "3", "--save-every", "50ms", "--json"]
    options = ["--", "--comment=a b", "--time=10"]

    def submit(*flags: str) -> Any:
        return json.loads(run(root, *command, *flags, *options).stdout)

    first = submit()
    assert first["submitted"] == [0, 1, 2], first
    assert submit() == {**first, "submitted": []}, "what is queued is not submitted again"
    assert set(slurm("squeue", "--noheader", "--format=%k").splitlines()) == {"a b"}

    await_file(out / "shards-3/2/checkpoint.bin")
    slurm("scancel", f"{first['array_jobs'][0]}_2")
    await_empty_queue()
    assert "unfinished shards: 2" in (out / "merge.log").read_text()
    assert not (out / "render.exr").exists()

    assert submit()["submitted"] == [2]
    summary = submit("--wait")
    assert (summary["spp"], summary["finished"]) == (6000, True), summary
    assert "resuming from" in (out / "shards-3/2/slurm.log").read_text()
    assert submit() == summary and not slurm("squeue", "--noheader"), "nothing is left to submit"

    for index in range(3):
        run(root, *RENDER, "--shard", f"{index}/3", "-o", str(index))
    run(root, "merge", "0", "1", "2", "-o", "local")
    assert (root / "local/render.exr").read_bytes() == (out / "render.exr").read_bytes()

    assert "--seed is 5" in run(root, *command, "--seed", "5", status=1).stderr
    assert "sbatch failed" in run(root, *RENDER, "--slurm", "2", "--", "--partition=absent", status=1).stderr
    quick = ["render", "furnace", "--size", "8x8", "--spp", "3", "--slurm", "3", "-o", out.name]
    assert json.loads(run(root, *quick, "--overwrite", "--wait", "--json").stdout)["scene"] == "furnace"


with tempfile.TemporaryDirectory(prefix="a 100%a folder ") as temporary:
    check(Path(temporary))
print("Slurm: a cancelled task resumed, and the merge has the bits of one made without Slurm")
