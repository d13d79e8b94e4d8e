"""Runs the whole course for several seeds: every check must hold, and every link must lead to a file.

Usage: python tests/external/lessons.py BINARY [--seeds N] [--exercises] [--pictures docs/images]
"""

import argparse
import html
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path


def failures(binary: str, folder: Path, *arguments: str) -> Iterator[str]:
    command = [binary, "lesson", *arguments, "--output", str(folder), "--json", "--quiet"]
    checks = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["checks"]
    print(f"lesson {' '.join(arguments)}: {sum(check['holds'] for check in checks)} of {len(checks)} checks hold")
    for check in checks:
        if not check["holds"] or abs(check["measured"] - check["theory"]) > check["tolerance"]:
            yield f"{' '.join(arguments)}: {check}"


def broken_links(course: Path) -> Iterator[str]:
    for page in course.rglob("report.html"):
        for link in re.findall(r'<a href="([^"]+)"', page.read_text(encoding="utf-8")):
            if not (page.parent / link).is_file():
                yield f"{page.relative_to(course)} links to {link}, which is missing"


def exercises(course: Path) -> Iterator[tuple[str, str]]:
    for page in sorted(course.glob("*/report.html")):
        yield from re.findall(r"mistrace lesson (\S+) -D (\S+)<", html.unescape(page.read_text(encoding="utf-8")))


def save_pictures(course: Path, folder: Path) -> None:
    from PIL import Image

    for sheet in course.glob("*/sheet.png"):
        picture = Image.open(sheet).convert("RGB")
        picture.thumbnail((760, 760), Image.Resampling.LANCZOS)
        path = folder / f"lesson-{sheet.parent.name}.webp"
        for quality in range(60, 0, -10):
            picture.save(path, quality=quality, method=6)
            if path.stat().st_size < 45_000:
                break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--exercises", action="store_true", help="also run the commands that the pages suggest")
    parser.add_argument("--pictures", type=Path, help="save small copies of the sheets here, for the docs")
    options = parser.parse_args()
    problems: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        course = Path(scratch) / "course"
        for seed in reversed(range(options.seeds)):
            problems += failures(options.binary, course, "all", "--seed", str(seed))
        problems += broken_links(course)
        if options.exercises:
            for name, setting in exercises(course):
                problems += failures(options.binary, Path(scratch) / "exercise", name, "-D", setting)
        if options.pictures:
            save_pictures(course, options.pictures)
    print("\n".join(problems))
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
