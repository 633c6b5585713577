#!/usr/bin/env bash
# Usage: ANDROID_SYSTEM=FOLDER scripts/test-android-libs.sh [AAR]
# Loads an AAR's library with Android's own linker and libc, and runs the C example and ffi/tests on it.
# FOLDER holds system/bin/linker64 and system/lib64, from an arm64 or x86-64 device or system image.
set -euo pipefail
android=$(realpath "${ANDROID_SYSTEM:?name a folder that holds system/bin/linker64}")
aar=$(realpath "${1:-$(dirname "$0")/../${CARGO_TARGET_DIR:-target}/flintlite.aar}")
cd "$(dirname "$0")/.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cargo run -q -p flintlite-ffi --example test-models -- "$work"
if [[ $(readelf -h "$android/system/bin/linker64") == *AArch64* ]]; then
  scripts/cross-setup.sh aarch64-unknown-linux-gnu
  libraries=$work/jni/arm64-v8a
  cc=(aarch64-linux-gnu-gcc '-Wl,--dynamic-linker=/system/bin/linker64')
  run=(qemu-aarch64 -L "$android" -E "LD_LIBRARY_PATH=$libraries")
else
  libraries=$work/jni/x86_64
  cc=(cc "-Wl,--dynamic-linker=$android/system/bin/linker64")
  run=(env "LD_LIBRARY_PATH=$libraries:$android/system/lib64")
fi
cd "$work"
jar xf "$aar"

# The host's headers describe what these programs use of Android's libc well enough.
status=0
for source in "$root"/ffi/tests/*.c "$root/ffi/examples/scatter.c"; do
  echo "${source#"$root"/}"
  "${cc[@]}" -fPIC -pie -nostdlib -U_FORTIFY_SOURCE -Iheaders "$source" "$root/android/tests/start.c" -o test \
    -Wl,--hash-style=both,--allow-shlib-undefined -L"$libraries" -ltensorflowlite_jni "$android/system/lib64/libc.so"
  "${run[@]}" ./test "$root/models/sparse_to_dense.tflite" >output 2>errors || { cat errors >&2 && status=1; }
done
diff output <(printf '0 5 0 0\n0 0 0 6\n7 0 0 0\n')
exit $status
