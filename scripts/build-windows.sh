#!/usr/bin/env bash
# Usage: scripts/build-windows.sh
# Cross-builds tensorflowlite_c.dll for x86-64 in target/windows, with its headers, an import library for
# MinGW, and a .def file from which MSVC's `lib` makes one. PROFILE=dev gives a quick build.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
target=x86_64-pc-windows-gnu
profile=${PROFILE:-release}
built=${CARGO_TARGET_DIR:-target}
out=$built/windows
command -v x86_64-w64-mingw32-gcc >/dev/null || install_packages gcc-mingw-w64-x86-64-win32

scripts/cross.sh $target rustc -q -p flintlite-ffi --lib --crate-type staticlib --profile "$profile"
rm -rf "$out"
mkdir -p "$out"
cp -RL ffi/include "$out/include"
{ printf 'LIBRARY tensorflowlite_c.dll\nEXPORTS\n' && c_functions; } >"$out/tensorflowlite_c.def"
# Cargo's own DLL would have another name inside it.
x86_64-w64-mingw32-gcc -shared -s -static-libgcc -o "$out/tensorflowlite_c.dll" "$out/tensorflowlite_c.def" \
  "$built/$target/${profile/dev/debug}/libflintlite_c.a" -lntdll -luserenv -lws2_32 -ldbghelp \
  -Wl,--gc-sections,--dynamicbase,--nxcompat,--out-implib,"$out/libtensorflowlite_c.dll.a"
echo "$out"
