#!/usr/bin/env bash
# Runs fuzz targets under AddressSanitizer, from the models and bundles that the tests build.
# Usage: scripts/fuzz.sh [SECONDS [TARGET...]]     By default all five, for 20 minutes each.
# Needs a nightly toolchain and cargo-fuzz. Findings go to tests/fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-1200}
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || targets=(loader flexbuffer node_def graph bundle)

work=$PWD/target/fuzz
export FLINTLITE_SEEDS=$work/seeds
rm -rf "$FLINTLITE_SEEDS"
cargo test -p flintlite-tests --test ops -- --skip fuzz::
cargo test -p flintlite-text --test text no_damage

for target in "${targets[@]}"; do
  case $target in
    loader) start=("$FLINTLITE_SEEDS/models" -- -max_len=16384) ;;
    bundle) start=("$FLINTLITE_SEEDS/bundles" -- -max_len=32768) ;;
    graph) start=(-- -max_len=256 -len_control=0) ;;
    *) start=("$FLINTLITE_SEEDS/options" -- -max_len=1024) ;;
  esac
  mkdir -p "$work/corpus/$target"
  cargo +nightly fuzz run --fuzz-dir tests/fuzz "$target" "$work/corpus/$target" "${start[@]}" \
    -max_total_time="$seconds" -timeout=30 -print_final_stats=1
done
