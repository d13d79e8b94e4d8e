#!/usr/bin/env python3
"""Times a mesh of five million triangles in each format, in mistrace and in Mitsuba 3.

    large_meshes.py BINARY

mistrace is timed as a whole process that renders one pixel. Mitsuba is timed while it loads the scene, which also
builds its tree.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import mitsuba  # type: ignore[import-untyped,unused-ignore]
import numpy as np

SIDE = 1583
mi: Any = mitsuba


def write_meshes(folder: Path) -> None:
    x, z = (axis.ravel() / SIDE for axis in np.mgrid[0:SIDE, 0:SIDE])
    points = np.stack([x, 0.02 * np.sin(40 * x) * np.cos(30 * z), z], axis=1).astype("<f4")
    first = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)[:-1, :-1].reshape(-1, 1)
    faces = (first + [0, 1, SIDE, 1, SIDE + 1, SIDE]).reshape(-1, 3)
    rows = np.zeros(len(faces), dtype=[("count", "u1"), ("corners", "<i4", 3)])
    rows["count"], rows["corners"] = 3, faces
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    (folder / "mesh.ply").write_bytes(header.encode() + points.tobytes() + rows.tobytes())
    with (folder / "mesh.obj").open("w") as obj:
        for line, table in (("v %.6f %.6f %.6f\n", points), ("f %d %d %d\n", faces + 1)):
            for part in np.array_split(table, 50):
                obj.write(line * len(part) % tuple(part.ravel().tolist()))


def main() -> None:
    mi.set_variant("scalar_rgb")
    faster = True
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_meshes(folder)
        for kind in ("ply", "obj"):
            scene = folder / f"{kind}.xml"
            shape = f'<shape type="{kind}"><string name="filename" value="mesh.{kind}"/></shape>'
            scene.write_text(f'<scene version="3.0.0"><sensor type="perspective"/>{shape}</scene>')
            start = time.perf_counter()
            command = [sys.argv[1], "render", str(scene), "--size", "1x1", "--spp", "1", "-o", str(folder / "out")]
            subprocess.run(command, check=True, capture_output=True)
            middle = time.perf_counter()
            mi.load_file(str(scene))
            ours, theirs = middle - start, time.perf_counter() - middle
            print(f"{kind}: mistrace {ours:.2f} s, Mitsuba {theirs:.2f} s", flush=True)
            faster &= ours < theirs
    sys.exit(0 if faster else 1)


if __name__ == "__main__":
    main()
