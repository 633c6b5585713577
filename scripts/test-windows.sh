#!/usr/bin/env bash
# Usage: scripts/test-windows.sh
# Under Wine, runs ffi/tests and the example against a debug build of the DLL, and then the operator tests.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
install_packages gcc-mingw-w64-x86-64-win32 wine wine64
export WINEPREFIX=$tools/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml=
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
cc=(x86_64-w64-mingw32-gcc -std=c11 -Wall -Wextra -Werror)

# Rust's standard library takes its random numbers from a DLL that Wine has only from version 9.
[[ -d $WINEPREFIX ]] || wine cmd /c exit
random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[[ -f $random ]] || "${cc[@]}" -shared -o "$random" -x c - <<'C'
#include <windows.h>
#include <ntsecapi.h>
BOOL ProcessPrng(void* bytes, SIZE_T count) { return RtlGenRandom(bytes, (ULONG)count); }
C

work=$(realpath "$(PROFILE=dev scripts/build-windows.sh)")
cargo run -q -p flintlite-ffi --example test-models -- "$work/tests"
export WINEPATH=$work
status=0
for source in ffi/tests/*.c ffi/examples/scatter.c; do
  echo "$source"
  "${cc[@]}" "$source" -I"$work/include" -L"$work" -ltensorflowlite_c -l:libpthread.a -o "$work/tests/test.exe"
  (cd "$work/tests" && wine test.exe "$root/models/sparse_to_dense.tflite" >output 2>errors) ||
    { cat "$work/tests/errors" >&2 && status=1; }
done
tr -d '\r' <"$work/tests/output" | diff - <(printf '0 5 0 0\n0 0 0 6\n7 0 0 0\n')

scripts/cross.sh x86_64-pc-windows-gnu test -q -p flintlite-tests --test ops
exit $status
