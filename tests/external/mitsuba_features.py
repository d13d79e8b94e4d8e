#!/usr/bin/env python3
"""Renders one small scene for each feature that mistrace shares with Mitsuba 3, in both, and compares them.

    mitsuba_features.py BINARY [WORD...] [--keep DIR]

WORDs select the scenes whose names hold one. --keep leaves each scene and a picture of both renders in DIR.
"""

import argparse
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import drjit  # type: ignore[import-untyped,unused-ignore]
import mitsuba  # type: ignore[import-untyped,unused-ignore]
import numpy as np

SIDE, BLOCKS, REPLICATES, SPP = 32, 8, 16, 16
mi: Any = mitsuba


def plugin(tag: str, kind: str, *children: str, name: str = "", **values: object) -> str:
    """An XML element. A value's Python type gives its tag: a tuple is a colour and a list is a vector."""
    tags = {bool: "boolean", int: "integer", float: "float", str: "string", tuple: "rgb", list: "vector"}
    parts = list(children)
    for key, value in values.items():
        text = ", ".join(map(str, value)) if isinstance(value, (tuple, list)) else str(value)
        parts.append(f'<{tags[type(value)]} name="{key}" value="{text.lower() if type(value) is bool else text}"/>')
    named = f' name="{name}"' if name else ""
    return f'<{tag} type="{kind}"{named}>{"".join(parts)}</{tag}>'


def bsdf(kind: str, *children: str, **values: Any) -> str:
    return plugin("bsdf", kind, *children, **values)


def shape(kind: str, *children: str, **values: Any) -> str:
    return plugin("shape", kind, *children, **values)


def emitter(kind: str, *children: str, **values: Any) -> str:
    return plugin("emitter", kind, *children, **values)


def bitmap(name: str, *children: str, filename: str = "colours.png", **values: Any) -> str:
    return plugin("texture", "bitmap", *children, name=name, filename=filename, **values)


def place(steps: str, name: str = "to_world") -> str:
    return f'<transform name="{name}">{steps}</transform>'


def look(origin: str) -> str:
    return place(f'<lookat origin="{origin}" target="0, 0, 0" up="0, 1, 0"/>')


def sensor(kind: str = "perspective", *children: str, rfilter: str = "box", height: int = SIDE, **values: Any) -> str:
    film = plugin("film", "hdrfilm", plugin("rfilter", rfilter), width=SIDE, height=height, sample_border=True)
    return plugin("sensor", kind, film, *(children or [look("1, 2, 4")]), **values)


def medium(name: str, g: float = 0.0, **values: Any) -> str:
    return plugin("medium", "homogeneous", plugin("phase", "hg", g=g), name=name, **values)


FLOOR = shape("rectangle", place('<scale value="4"/><rotate x="1" angle="-90"/><translate y="-1.2"/>'))
LAMP_PLACE = place('<lookat origin="-2, 3, 2" target="0, 0, 0" up="0, 1, 0"/>')
LIGHTS = shape("rectangle", LAMP_PLACE, emitter("area", radiance=(9, 8, 7))) + emitter(
    "constant", radiance=(0.2, 0.3, 0.4)
)
PAINT, RED = bsdf("diffuse", bitmap("reflectance")), bsdf("diffuse", reflectance=(0.8, 0.2, 0.1))
GLOSS = bsdf("roughconductor", alpha=0.3)
STRETCH = place('<scale x="1.2" y="0.5" z="0.8"/><rotate x="0.6" z="0.8" angle="40"/>')
UPRIGHT = place('<rotate x="1" angle="-90"/>')
MIRROR = place('<scale x="-1"/>')
TILE = place('<rotate z="1" angle="20"/><scale x="2" y="1.5"/><translate x="-0.4" y="0.1"/>', "to_uv")
GLOW = emitter("area", radiance=(1, 2, 3))


def scene(subject: str = shape("sphere"), lights: str = LIGHTS, camera: str = "", depth: int = 6) -> str:
    kind = "volpath" if "<medium" in subject + camera else "path"
    parts = [plugin("integrator", kind, max_depth=depth), camera or sensor(fov=35.0), FLOOR, subject, lights]
    return '<scene version="3.0.0">\n' + "\n".join(parts) + "\n</scene>"


def materials() -> dict[str, str]:
    checks = plugin("texture", "checkerboard", TILE, name="weight", color0=0.1, color1=0.9)
    on_sphere = {
        "diffuse": RED,
        "conductor": bsdf("conductor", material="Au"),
        "roughconductor": bsdf("roughconductor", material="Cu", alpha=0.25),
        "anisotropic": bsdf("roughconductor", distribution="ggx", alpha_u=0.08, alpha_v=0.5),
        "dielectric": bsdf("dielectric", int_ior="water", specular_transmittance=(0.9, 0.7, 0.5)),
        "roughdielectric": bsdf("roughdielectric", distribution="ggx", alpha=0.3),
        "thindielectric": bsdf("thindielectric", int_ior="diamond"),
        "plastic": bsdf("plastic", diffuse_reflectance=(0.8, 0.4, 0.1), nonlinear=True),
        "roughplastic": bsdf("roughplastic", bitmap("diffuse_reflectance"), alpha=0.2),
        "principled": bsdf("principled", base_color=(0.8, 0.4, 0.1), metallic=0.4, anisotropic=0.5, specular=0.7),
        "principled-coat": bsdf("principled", bitmap("base_color"), clearcoat=1.0, sheen=0.8, flatness=0.5),
        "principled-glass": bsdf("principled", base_color=(0.6, 0.8, 0.9), spec_trans=0.8, eta=1.4),
        "blend": bsdf("blendbsdf", checks, RED, GLOSS),
        "mask": bsdf("mask", bitmap("opacity"), bsdf("twosided", RED)),
        "spectrum": bsdf("diffuse", '<spectrum name="reflectance" value="400:0.1, 550:0.3, 700:0.9"/>'),
    }
    scenes = {name: scene(shape("sphere", material)) for name, material in on_sphere.items()}
    bump = bsdf("bumpmap", bitmap("", filename="heights.exr"), RED, scale=0.1)
    normals = bsdf("normalmap", bitmap("normalmap", filename="normals.exr"), RED)
    behind = place('<rotate y="1" angle="180"/>')
    return scenes | {
        "one-sided": scene(shape("rectangle", behind, RED)),
        "twosided": scene(shape("rectangle", behind, bsdf("twosided", RED))),
        "bumpmap": scene(shape("rectangle", bump)),
        "bumpmap-mesh": scene(shape("obj", bump, filename="square.obj")),
        "normalmap": scene(shape("rectangle", normals)),
        "normalmap-mesh": scene(shape("obj", normals, filename="square.obj")),
        "normalmap-sphere": scene(shape("sphere", normals)),
    }


def textures() -> dict[str, str]:
    variants = {
        "bitmap": bitmap("reflectance", TILE),
        "bitmap-raw-nearest": bitmap("reflectance", raw=True, filter_type="nearest"),
        "bitmap-mirror": bitmap("reflectance", TILE, wrap_mode="mirror"),
        "bitmap-clamp": bitmap("reflectance", TILE, wrap_mode="clamp"),
        "checkerboard": plugin("texture", "checkerboard", TILE, name="reflectance", color0=(0.9, 0.1, 0.1)),
    }
    colours = plugin("texture", "mesh_attribute", '<string name="name" value="vertex_color"/>', name="reflectance")
    scenes = {name: scene(shape("rectangle", bsdf("diffuse", texture))) for name, texture in variants.items()}
    return scenes | {"vertex-colours": scene(shape("ply", bsdf("diffuse", colours), filename="gem.ply"))}


def shapes() -> dict[str, str]:
    kinds: dict[str, dict[str, Any]] = {
        "sphere": {"center": [0.2, 0, 0], "radius": 0.9},
        "rectangle": {},
        "disk": {},
        "cube": {},
        "cylinder": {"p0": [-0.5, -1, 0], "p1": [0.4, 0.8, 0.3], "radius": 0.6},
        "obj": {"filename": "square.obj"},
        "ply": {"filename": "gem.ply"},
        "serialized": {"filename": "gem.serialized"},
    }
    scenes = {}
    for kind, values in kinds.items():
        scenes[kind] = scene(shape(kind, PAINT, **values))
        scenes[f"{kind}-mirrored"] = scene(shape(kind, MIRROR, PAINT, **values))
        # Mitsuba's lamps shine by the shading normal. On a coarse mesh they lose light, and its strategies disagree.
        faceted = {"face_normals": True} if "filename" in values else {}
        scenes[f"{kind}-lamp"] = scene(shape(kind, GLOW, **values, **faceted), lights="")
        if kind not in ("sphere", "cylinder"):  # Mitsuba cannot stretch these
            scenes[f"{kind}-stretched"] = scene(shape(kind, STRETCH, RED, **values))
    members = shape("sphere", RED, radius=0.5) + shape("ply", place('<translate y="0.8"/>'), filename="gem.ply")
    copies = "".join(
        shape("instance", '<ref id="g"/>', where) for where in (STRETCH, place('<translate x="-1" z="-1"/>'))
    )
    return scenes | {
        "faceted": scene(shape("ply", filename="gem.ply", face_normals=True)),
        "flipped": scene(shape("sphere", GLOW, radius=9.0, flip_normals=True) + shape("cube", flip_normals=True), ""),
        "instances": scene(f'<shape type="shapegroup" id="g">{members}</shape>{copies}'),
    }


def lights() -> dict[str, str]:
    turn = place('<rotate x="0.6" y="0.8" angle="50"/>')
    variants = {
        "point": emitter("point", position=[-2, 3, 2], intensity=(30, 20, 10)),
        "spot": emitter("spot", LAMP_PLACE, intensity=40.0, cutoff_angle=25.0, beam_width=8.0),
        "directional": emitter("directional", direction=[1, -2, -1], irradiance=(3, 2, 1)),
        "directional-turned": emitter("directional", LAMP_PLACE, irradiance=2.0),
        "envmap": emitter("envmap", turn, filename="sky.exr", scale=2.0),
        "envmap-png": emitter("envmap", filename="colours.png"),
        "sunsky": emitter("sunsky", UPRIGHT, hour=11.0, sun_aperture=4.0),
        "textured-lamp": shape("rectangle", LAMP_PLACE, emitter("area", bitmap("radiance"))),
        "uniform-spectrum": emitter("constant", '<spectrum name="radiance" value="2"/>'),
        "sampled-spectrum": emitter("constant", '<spectrum name="radiance" value="400:1, 500:2, 700:0.5"/>'),
    }
    return {name: scene(lights=light) for name, light in variants.items()}


def cameras() -> dict[str, str]:
    wide = place('<scale value="2"/><lookat origin="1, 2, 4" target="0, 0, 0" up="0, 1, 0"/>')
    variants = {
        "focal-length": sensor(height=16, focal_length="40mm"),
        "fov-y": sensor(height=16, fov=35.0, fov_axis="y"),
        "near-clip": sensor(fov=35.0, near_clip=3.8),
        "thinlens": sensor("thinlens", fov=35.0, aperture_radius=0.5, focus_distance=2.5),
        "orthographic": sensor("orthographic", wide, height=16),
        "tent": sensor(fov=35.0, rfilter="tent"),
        "gaussian": sensor(fov=35.0, rfilter="gaussian"),
    }
    scenes = {name: scene(shape("sphere", PAINT), camera=camera) for name, camera in variants.items()}
    return scenes | {f"depth{depth}": scene(depth=depth) for depth in (0, 1, 2, -1)}


def media() -> dict[str, str]:
    smoke = medium("interior", g=0.5, sigma_t=(0.25, 0.5, 0.75), albedo=(0.9, 0.7, 0.5), scale=3.2)
    fog = sensor("perspective", look("1, 2, 4"), medium("", sigma_t=0.15, albedo=0.8), fov=35.0)
    return {
        "medium": scene(shape("sphere", bsdf("null"), smoke)),
        "medium-in-glass": scene(shape("sphere", bsdf("dielectric"), smoke)),
        "medium-around-camera": scene("", shape("rectangle", LAMP_PLACE, emitter("area", radiance=20.0)), fog, 3),
    }


def write_assets(folder: Path) -> None:
    random = np.random.default_rng(1)
    colours = random.integers(30, 240, (3, 4, 3), dtype=np.uint8)
    mi.Bitmap(colours).write(str(folder / "colours.png"))
    mi.Bitmap(random.random((6, 12, 3), dtype=np.float32) ** 3).write(str(folder / "sky.exr"))
    v, u = np.mgrid[0:64, 0:64].astype(np.float32) * np.float32(2 * np.pi / 64)
    mi.Bitmap(np.sin(u) + np.sin(v)).write(str(folder / "heights.exr"))
    normals = np.stack([0.4 * np.sin(u), 0.4 * np.sin(v), np.ones_like(u)], axis=-1)
    mi.Bitmap(normals / np.linalg.norm(normals, axis=-1, keepdims=True) / 2 + 0.5).write(str(folder / "normals.exr"))

    corners = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvn 0 0 1\n"
    (folder / "square.obj").write_text(corners + "f 1/1/1 2/2/1 3/3/1 4/4/1\n")
    points = np.array([[1.2, 0, 0], [0, 0, -1], [-0.9, 0, 0], [0, 0, 1], [0.1, 1, 0], [0, -1, 0]], dtype="<f4")
    faces = np.array([f for i in range(4) for f in ([i, (i + 1) % 4, 4], [(i + 1) % 4, i, 5])], dtype="<u4")
    header = ["ply", "format ascii 1.0", "element vertex 6", *(f"property float {axis}" for axis in "xyz")]
    header += [f"property float {channel}" for channel in ("red", "green", "blue")]
    header += ["element face 8", "property list uchar int vertex_indices", "end_header"]
    rows = [[*point, *colour] for point, colour in zip(points, colours.reshape(-1, 3) / 255)] + [
        [3, *face] for face in faces
    ]
    (folder / "gem.ply").write_text("\n".join(header + [" ".join(map(str, row)) for row in rows]) + "\n")
    mesh = struct.pack("<IxQQ", 0x1002, 6, 8) + points.tobytes() + points[:, :2].tobytes() + faces.tobytes()
    (folder / "gem.serialized").write_bytes(
        struct.pack("<HH", 0x41C, 4) + zlib.compress(mesh) + struct.pack("<QI", 0, 1)
    )


def compare(binary: str, path: Path) -> tuple[bool, str]:
    """The whole image within 0.5% and all blocks but one within 2%, beyond five standard errors."""
    peer = mi.load_file(str(path))
    theirs = np.array([np.array(mi.render(peer, spp=SPP, seed=seed))[..., :3] for seed in range(REPLICATES)], float)
    out = path.with_suffix("")
    command = [binary, "render", str(path), "-o", str(out), "--spp", str(REPLICATES * SPP)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return False, done.stderr.strip()
    ours = np.array(dict(mi.Bitmap(str(out / "render.exr")).split())["<root>"], float)[..., :3]
    both = np.hstack([ours, theirs.mean(axis=0)]).clip(0, 1) ** (1 / 2.2)
    mi.Bitmap((255 * both).astype(np.uint8).repeat(4, 0).repeat(4, 1)).write(str(path.with_suffix(".png")))

    def misses(grid: int, tolerance: float) -> int:
        a, b = (x.reshape(len(x), grid, -1, grid, SIDE // grid, 3).mean(axis=(2, 4)) for x in (ours[None], theirs))
        # Our render has as many samples as all of theirs, and is taken to be no noisier.
        error = np.sqrt(2 * b.var(axis=0, ddof=1) / REPLICATES)
        allowed = 5 * error + tolerance * (b.mean(axis=0) + 0.05 * b.mean())
        return int((~(abs(a[0] - b.mean(axis=0)) <= allowed)).any(axis=-1).sum())

    blocks = misses(BLOCKS, 0.02)
    ratio = (ours.mean() + 1e-9) / (theirs.mean() + 1e-9)
    return misses(1, 0.005) == 0 and blocks <= 1, f"brightness {ratio:.4f}, {blocks} blocks off"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("words", nargs="*")
    parser.add_argument("--keep", type=Path)
    args = parser.parse_intermixed_args()
    drjit.set_thread_count(max(2, drjit.thread_count()))  # With one thread, Mitsuba waits for ever.
    mi.set_variant("scalar_rgb")
    mi.set_log_level(mi.LogLevel.Error)
    scenes = materials() | textures() | shapes() | lights() | cameras() | media()
    chosen = [name for name in scenes if not args.words or any(word in name for word in args.words)]
    failed = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        write_assets(folder)
        for name in chosen:
            path = folder / f"{name}.xml"
            path.write_text(scenes[name])
            same, text = compare(args.binary, path)
            print(f"{name:24} {'agrees' if same else 'DIFFERS':8} {text}", flush=True)
            failed += [] if same else [name]
    print(f"{len(chosen) - len(failed)} of {len(chosen)} agree")
    sys.exit(1 if failed or not chosen else 0)


if __name__ == "__main__":
    main()
