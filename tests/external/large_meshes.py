#!/usr/bin/env python3
"""Times a mesh of five million triangles in each format, in mistrace and in Mitsuba 3, and measures its memory.

    large_meshes.py BINARY [--keep DIR]

mistrace is timed as a whole process that renders one pixel. Mitsuba is timed while it loads the scene, which also
builds its tree. It reads neither glTF nor pbrt, so those are held against its time for PLY and for OBJ. Times are CPU
seconds. Memory is what is resident, as Linux reports it.
"""

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

import drjit  # type: ignore[import-untyped,unused-ignore]
import mitsuba  # type: ignore[import-untyped,unused-ignore]
import numpy as np

SIDE, SMALL_SIDE = 1583, 225
MOST_BYTES_A_TRIANGLE, MOST_BYTES_OF_INSTANCES = 150, 1e9
mi: Any = mitsuba


def terrain(side: int) -> tuple[np.ndarray, np.ndarray]:
    x, z = (axis.ravel() / side for axis in np.mgrid[0:side, 0:side])
    points = np.stack([x, 0.02 * np.sin(40 * x) * np.cos(30 * z), z], axis=1).astype("<f4")
    first = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    return points, (first + [0, 1, side, 1, side + 1, side]).reshape(-1, 3).astype("<u4")


def lines(line: str, table: np.ndarray) -> str:
    return "".join(line * len(part) % tuple(part.ravel().tolist()) for part in np.array_split(table, 50))


def ply(points: np.ndarray, faces: np.ndarray) -> bytes:
    rows = np.zeros(len(faces), dtype=[("count", "u1"), ("corners", "<i4", 3)])
    rows["count"], rows["corners"] = 3, faces
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    return header.encode() + points.tobytes() + rows.tobytes()


def glb(points: np.ndarray, faces: np.ndarray) -> bytes:
    data = points.tobytes() + faces.tobytes()
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": len(points), "type": "VEC3"},
            {"bufferView": 0, "byteOffset": points.nbytes, "componentType": 5125, "count": faces.size, "type": "SCALAR"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data)}],
    }
    text = json.dumps(document).ljust(1024).encode()
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def write_scenes(folder: Path) -> None:
    points, faces = terrain(SIDE)
    (folder / "mesh.ply").write_bytes(ply(points, faces))
    (folder / "mesh.glb").write_bytes(glb(points, faces))
    mesh = struct.pack("<IxQQ", 0x1000, len(points), len(faces)) + points.tobytes() + faces.tobytes()
    (folder / "mesh.serialized").write_bytes(b"\x1c\x04\x04\0" + zlib.compress(mesh, 1) + struct.pack("<QI", 0, 1))
    vertices = lines("v %.6f %.6f %.6f\n", points)
    (folder / "mesh.obj").write_text(vertices + lines("f %d %d %d\n", faces + 1))
    lists = f'"point3 P" [{vertices.replace("v ", "")}] "integer indices" [' + lines("%d %d %d\n", faces)
    (folder / "mesh.pbrt").write_text(f'WorldBegin Shape "trianglemesh" {lists}]')
    for kind in ("ply", "obj", "serialized"):
        shape = f'<shape type="{kind}"><string name="filename" value="mesh.{kind}"/></shape>'
        (folder / f"{kind}.xml").write_text(f'<scene version="3.0.0"><sensor type="perspective"/>{shape}</scene>')
    (folder / "small.ply").write_bytes(ply(*terrain(SMALL_SIDE)))
    copies = '{ group = "hill", repeat = { x = 100, z = 100 }, position = "x, 0, z" }'
    (folder / "instances.toml").write_text(f'groups.hill = [{{ file = "small.ply" }}]\nobjects = [{copies}]')


def render(binary: str, scene: Path, *flags: str) -> tuple[float, list[int]]:
    """CPU seconds, and the resident bytes at each moment of the run."""
    command = [binary, "render", str(scene), "--strategy", "power", "-o", str(scene.parent / "out"), *flags]
    before, resident = os.times(), []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            resident.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{scene.name} failed")
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, resident


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--keep", type=Path, help="leave the scenes here, or use those that are here")
    args = parser.parse_args()
    drjit.set_thread_count(max(2, drjit.thread_count()))  # With one thread, Mitsuba waits for ever.
    mi.set_variant("scalar_rgb")
    passed = True
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "instances.toml").exists():
            write_scenes(folder)
        theirs = {}
        for name in ("ply.xml", "obj.xml", "serialized.xml"):
            start = time.process_time()
            peer = mi.load_file(str(folder / name))
            theirs[name] = time.process_time() - start
            del peer
        theirs |= {"mesh.glb": theirs["ply.xml"], "mesh.pbrt": theirs["obj.xml"]}
        for name, limit in theirs.items():
            ours, _ = render(args.binary, folder / name, "--size", "1x1", "--spp", "1")
            _, resident = render(args.binary, folder / name, "--size", "16x16", "--time", f"{2 * ours + 1}s")
            built, peak = (size / (2 * (SIDE - 1) ** 2) for size in (resident[-20], max(resident)))
            print(f"{name:15} {ours:.2f} s, Mitsuba {limit:.2f} s; {built:.0f} bytes a triangle, at most {peak:.0f}")
            passed &= ours < limit and built < MOST_BYTES_A_TRIANGLE
        _, resident = render(args.binary, folder / "instances.toml", "--size", "256x256", "--spp", "4")
        print(f"10,000 instances of {2 * (SMALL_SIDE - 1) ** 2:,} triangles: at most {max(resident) / 1e6:.0f} MB")
    sys.exit(0 if passed and max(resident) < MOST_BYTES_OF_INSTANCES else 1)


if __name__ == "__main__":
    main()
