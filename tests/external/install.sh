#!/usr/bin/env bash
# Installs the packaged crate, unoptimised to save time, and runs it in an empty folder.
# Usage: tests/external/install.sh [BINARY]. BINARY, an x86-64 build, is also run on a CPU without AVX under qemu-user.
set -euo pipefail
binary=${1:+$(realpath "$1")}
cd "$(dirname "$0")/../.."
target=$PWD/target/install
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$scratch/target"
crate=$(echo "$scratch"/target/package/mistrace-*.crate)
echo "the package has $(wc -c <"$crate") bytes"
[ "$(wc -c <"$crate")" -lt 10000000 ]
tar -xzf "$crate" -C "$scratch"
CARGO_PROFILE_DEV_OPT_LEVEL=0 \
    cargo install --quiet --locked --debug --path "$scratch"/mistrace-*/ --root "$scratch" --target-dir "$target"
rm -rf "$scratch"/mistrace-*/

mkdir "$scratch/empty"
cd "$scratch/empty"
../bin/mistrace render veach-mis --size 48x32 --spp 4
../bin/mistrace compare cornell-box --size 16x16 --spp 4 --strategies light,power --theory-stride 0
../bin/mistrace lesson zero-variance
ls renders/veach-mis/render.exr renders/{cornell-box,zero-variance}/report.html

if [ -n "$binary" ]; then
    # qemu64 has nothing newer than SSE3, and Nehalem nothing newer than SSE4.2.
    "$binary" render cornell-box --size 32x32 --spp 64 --seed 1 -o native
    for cpu in qemu64 Nehalem; do
        qemu-x86_64 -cpu "$cpu" "$binary" render cornell-box --size 32x32 --spp 64 -o "$cpu"
        "$binary" diff native "$cpu" --tolerance 5%
    done
fi
