#!/usr/bin/env bash
# Sourced by the build scripts.

# select_models MODEL...: sets `selected_features` to the cargo features of flintlite-ffi, and the variables, that keep only
# what the models need.
select_models() {
  local root folder source
  root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
  source=$(cargo run -q --manifest-path "$root/Cargo.toml" -p flintlite-cli -- registry "$@")
  folder=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")/for-models
  # A name that follows the contents lets cargo see when they change.
  FLINTLITE_REGISTRY=$folder/registry-$(cksum <<<"$source" | cut -d' ' -f1).rs
  mkdir -p "$folder"
  [[ -f $FLINTLITE_REGISTRY ]] || echo "$source" >"$FLINTLITE_REGISTRY"
  FLINTLITE_KERNELS=$(sed -n 's|^// FLINTLITE_KERNELS=||p' "$FLINTLITE_REGISTRY")
  selected_features=selected
  [[ $source != *'// The models have custom ops.'* ]] || selected_features+=,custom-ops
  # A folder of its own leaves the whole library's build as it is.
  export FLINTLITE_REGISTRY FLINTLITE_KERNELS CARGO_TARGET_DIR=$folder
}
