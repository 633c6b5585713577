#!/usr/bin/env bash
# Usage: scripts/build-wheel.sh [x86_64|aarch64|armv7|TARGET|sdist]
# Builds a wheel for Python 3.9 and later, by default for this machine, and prints its path last.
# Linux wheels are manylinux2014. PROFILE=dev gives a quick build, which needs this machine's glibc.
set -euo pipefail
cd "$(dirname "$0")/.."
profile=${PROFILE:-release}
host=$(rustc --print host-tuple)
case ${1:-host} in
  host) target=$host ;;
  x86_64 | aarch64) target=$1-unknown-linux-gnu ;;
  arm64) target=aarch64-unknown-linux-gnu ;;
  armv7) target=armv7-unknown-linux-gnueabihf ;;
  *) target=$1 ;;
esac
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
use_python_tools
out=${CARGO_TARGET_DIR:-target}/wheels/$target
rm -rf "$out"

if [[ $target == sdist ]]; then
  maturin sdist --out "$out" >&2
else
  [[ $target == "$host" ]] || use_rust_target "$target"
  # Zig links against an old glibc's symbols, or Apple's, with no copy of either.
  case $target:$profile in
    "$host:dev") link=(--compatibility off) ;;
    *-linux-gnu*) link=(--target "$target" --zig --compatibility manylinux2014) ;;
    "$host:"* | *-windows-*) link=(--target "$target") ;;
    *) link=(--target "$target" --zig) ;;
  esac
  maturin build --quiet --locked --profile "$profile" "${link[@]}" --out "$out" >&2
fi
realpath "$out"/flintlite-*
