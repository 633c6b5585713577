#!/usr/bin/env bash
# Usage: scripts/test-c.sh [arm64|armv7]
# Installs a debug build of the C library, and runs ffi/tests and the example against it: under
# valgrind, or for another architecture under QEMU.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
work=$(realpath -m "${CARGO_TARGET_DIR:-target}/c-tests/${1:-host}")
export CC=cc TARGET='' PROFILE=dev PKG_CONFIG_PATH=$work/lib/pkgconfig LD_LIBRARY_PATH=$work/lib
case ${1:-host} in
  host) run=(valgrind -q --error-exitcode=9 --fair-sched=yes --leak-check=full --show-possibly-lost=no
    --errors-for-leak-kinds=definite) ;;
  arm64) TARGET=aarch64-unknown-linux-gnu CC=aarch64-linux-gnu-gcc run=(qemu-aarch64 -L /usr/aarch64-linux-gnu) ;;
  armv7) TARGET=armv7-unknown-linux-gnueabihf CC=arm-linux-gnueabihf-gcc run=(qemu-arm -L /usr/arm-linux-gnueabihf) ;;
  *) echo "usage: $0 [arm64|armv7]" >&2 && exit 2 ;;
esac
scripts/install-c.sh "$work"
cargo run -q -p flintlite-ffi --example test-models -- "$work"
cd "$work"
read -ra flags <<<"-std=c11 -g -Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags --libs flintlite)"

echo "the headers declare just what the library exports, and each compiles alone as C and C++"
diff <("$CC" -E -Iinclude include/flintlite.h | grep -oP '\b(TfLite|TFLGpu|Flintlite)\w+(?=\()' | sort) \
  <(readelf -W --dyn-syms lib/libtensorflowlite_c.so | grep -oP ' FUNC .* \K\w+(?=@@VERS_1\.0)' | sort)
for language in c c++; do
  find include/ include/tflite/ -name '*.h' -exec cc -x $language -Wall -Werror -fsyntax-only -Iinclude {} +
done

for test in "$root"/ffi/tests/*.c; do
  echo "${test#"$root"/}"
  "$CC" "$test" "${flags[@]}" -pthread -o test
  "${run[@]}" ./test 2>errors || { cat errors >&2 && exit 1; }
done

echo "the example, with the shared and the static library"
"$CC" "$root/ffi/examples/scatter.c" "${flags[@]}" -o shared
"$CC" "$root/ffi/examples/scatter.c" -Iinclude lib/libtensorflowlite_c.a -Wl,--gc-sections -lpthread -ldl -lm -o static
for example in shared static; do
  "${run[@]}" "./$example" "$root/models/sparse_to_dense.tflite" | diff - <(printf '0 5 0 0\n0 0 0 6\n7 0 0 0\n')
done

[[ -z $TARGET ]] || exit 0
echo "text generation, which is behind a feature"
cd "$root"
cargo build -q -p flintlite-ffi --features text
"$CC" ffi/tests/text/conversation.c -std=c11 -Wall -Wextra -Werror -Iffi/include \
  "$(realpath "${CARGO_TARGET_DIR:-target}")/debug/libflintlite_c.so" -o "$work/test"
"${run[@]}" "$work/test"
