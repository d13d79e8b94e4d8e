#!/usr/bin/env python3
"""Writes scenes of several kinds as Mitsuba XML, to time mistrace and Mitsuba on ones that neither was tuned to.

    scenes.py FOLDER MAP [--seed N]

MAP is an environment map in HDR format. Each seed gives other layouts, materials and lamps.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

Triple = Sequence[float] | np.ndarray


def listed(values: Triple) -> str:
    return ", ".join(f"{value:.5g}" for value in values)


class Stage:
    """The parts of one scene. A shape's size is half its extent, and `y` is up."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.random = folder, np.random.default_rng(seed)
        self.parts: list[str] = []
        folder.mkdir(parents=True, exist_ok=True)

    def color(self, name: str, low: float = 0.2, high: float = 0.8) -> str:
        return f'<rgb name="{name}" value="{listed(self.random.uniform(low, high, 3))}"/>'

    def paint(self) -> str:
        return f'<bsdf type="diffuse">{self.color("reflectance", 0.55, 0.75)}</bsdf>'

    def glossy(self) -> str:
        alpha = f'<string name="distribution" value="ggx"/><float name="alpha" value="{self.random.uniform(0.05, 0.3)}"/>'
        if self.random.random() < 0.4:
            return f'<bsdf type="roughconductor">{alpha}{self.color("specular_reflectance", 0.5, 0.9)}</bsdf>'
        return f'<bsdf type="roughplastic">{alpha}{self.color("diffuse_reflectance")}</bsdf>'

    def glow(self, strength: float) -> str:
        return f'<emitter type="area">{self.color("radiance", 0.6 * strength, strength)}</emitter>'

    def add(self, kind: str, at: Triple, size: Triple, inner: str, turn: str = "") -> None:
        place = f'<scale value="{listed(size)}"/>{turn}<translate value="{listed(at)}"/>'
        self.parts.append(f'<shape type="{kind}"><transform name="to_world">{place}</transform>{inner}</shape>')

    def lamp(self, at: Triple, size: float, strength: float) -> None:
        self.add("rectangle", at, [size] * 3, self.glow(strength), '<rotate x="1" angle="90"/>')

    def room(self, size: Triple) -> None:
        for axis in range(3):
            for side in (-1, 1):
                normal = np.eye(3)[axis]
                at = np.array([0, size[1], 0]) + side * normal * (size[axis] + 0.1)
                self.add("cube", at, np.where(normal, 0.1, np.add(size, 0.2)), self.paint())

    def clutter(self, count: int, reach: float, material: str = "") -> None:
        for index in range(count):
            size, (x, z) = self.random.uniform(0.15, 0.45), self.random.uniform(-reach, reach, 2)
            turn = f'<rotate y="1" angle="{self.random.uniform(0, 90)}"/>'
            self.add(("cube", "sphere")[index % 2], [x, size + 1e-3, z], [size] * 3, material or self.glossy(), turn)

    def write(self, eye: Triple, target: Triple) -> None:
        view = f'<lookat origin="{listed(eye)}" target="{listed(target)}" up="0, 1, 0"/>'
        film = '<film type="hdrfilm"><integer name="width" value="384"/><integer name="height" value="256"/></film>'
        (self.folder / "scene.xml").write_text(
            '<scene version="3.0.0"><integrator type="path"><integer name="max_depth" value="12"/></integrator>\n'
            f'<sensor type="perspective"><float name="fov" value="60"/><transform name="to_world">{view}</transform>'
            f"{film}</sensor>\n" + "\n".join(self.parts) + "\n</scene>\n"
        )


def lamps(stage: Stage) -> None:
    stage.room([8, 2, 8])
    stage.clutter(40, 6)
    for x, y, z in stage.random.uniform([-7.5, 1.2, -7.5], [7.5, 3.9, 7.5], (1000, 3)):
        stage.lamp([x, y, z], 0.02, stage.random.lognormal(4.5, 1))
    stage.write([7, 1.7, 7], [0, 1, 0])


def door(stage: Stage) -> None:
    stage.room([3, 1.4, 5])
    for x in (-2.0, 2.0):
        stage.add("cube", [x, 1.4, -2.5], [1.5, 1.4, 0.05], stage.paint())
    stage.add("cube", [0, 2.5, -2.5], [0.5, 0.4, 0.05], stage.paint())
    stage.add("cube", [-0.03, 1.05, -2.33], [0.5, 1.05, 0.02], stage.glossy(), '<rotate y="1" angle="-20"/>')
    stage.clutter(10, 1.8)
    stage.lamp([1, 2.79, -4], 0.4, 1500)
    stage.write([2.5, 1.5, 4.5], [0, 1, -1])


def outdoors(stage: Stage, sky: Path) -> None:
    stage.add("cube", [0, -0.1, 0], [30, 0.1, 30], stage.paint())
    stage.clutter(40, 3.5)
    stage.parts.append(f'<emitter type="envmap"><string name="filename" value="{sky.resolve()}"/></emitter>')
    stage.write([4.5, 2.2, 4.5], [0, 0.3, 0])


def glass(stage: Stage) -> None:
    stage.room([3, 1.4, 3])
    stage.clutter(6, 1.5, '<bsdf type="dielectric"/>')
    stage.clutter(4, 1.8)
    stage.lamp([0.5, 2.79, 0], 0.15, 300)
    stage.write([2.6, 1.6, 2.6], [0, 0.4, 0])


def mesh(stage: Stage) -> None:
    """A knobbly ring of three million triangles."""
    side = 1225
    u, v = (axis.ravel() * 2 * np.pi / side for axis in np.mgrid[0:side, 0:side])
    tube = 0.3 + 0.03 * np.sin(stage.random.integers(20, 40) * u) * np.sin(stage.random.integers(8, 16) * v)
    ring = 0.8 + tube * np.cos(v)
    points = np.stack([ring * np.cos(u), ring * np.sin(u), tube * np.sin(v)], axis=1).astype("<f4")
    grid = np.arange(side * side).reshape(side, side)
    a, b, c, d = (np.roll(grid, shift, (0, 1)).ravel() for shift in ((0, 0), (-1, 0), (-1, -1), (0, -1)))
    faces = np.zeros(2 * grid.size, dtype=[("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, np.stack([a, b, c, a, c, d], axis=1).reshape(-1, 3)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    (stage.folder / "ring.ply").write_bytes(header.encode() + points.tobytes() + faces.tobytes())
    stage.room([3, 1.5, 3])
    stage.add("ply", [0, 1.15, 0], [1] * 3, '<string name="filename" value="ring.ply"/>' + stage.glossy())
    stage.lamp([1, 2.99, 1], 0.4, 40)
    stage.write([1.5, 1.5, 2.8], [0, 1.1, 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("map", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for build in (lamps, door, glass, mesh):
        build(Stage(args.folder / build.__name__, args.seed))
    outdoors(Stage(args.folder / "outdoors", args.seed), args.map)


if __name__ == "__main__":
    main()
