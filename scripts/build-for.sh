#!/usr/bin/env bash
# Usage: scripts/build-for.sh [--target arm64|armv7|TARGET] MODEL...
# Builds the C library with only the ops, rewrites and kernels that the models need, and prints its path.
set -euo pipefail
scripts=$(realpath "$(dirname "$0")")
target=
if [[ ${1:-} == --target && $# -ge 2 ]]; then
  target=$2
  shift 2
fi
if (($# == 0)); then
  sed -n '2,3s/^# //p' "$0" >&2
  exit 2
fi
# shellcheck source=scripts/select-models.sh
source "$scripts/select-models.sh"
select_models "$@"

cd "$scripts/.."
cargo=(cargo)
[[ -z $target ]] || cargo=(scripts/cross.sh "$target")
"${cargo[@]}" build -q --profile "${PROFILE:-release}" -p flintlite-ffi --features "$selected_features" \
  --message-format json-render-diagnostics |
  grep -oE '"[^"]*flintlite_c\.(so|dylib|dll)"' | tail -1 | tr -d '"'
