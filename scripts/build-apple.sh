#!/usr/bin/env bash
# Usage: scripts/build-apple.sh ios|macos [TARGET...]
# Builds and checks Apple's libraries in target/apple. It needs no Mac, and no SDK.
#   ios    a Swift package, with dynamic frameworks that are named as TensorFlow Lite's pod names them
#   macos  libtensorflowlite_c.dylib
# Each is for arm64 and x86-64, unless you name Rust targets. PROFILE=dev gives a quick build.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
system=${1:-}
case $system in
  ios) targets=(aarch64-apple-ios aarch64-apple-ios-sim x86_64-apple-ios) ;;
  macos) targets=(aarch64-apple-darwin x86_64-apple-darwin) ;;
  *) sed -n '2,6s/^# //p' "$0" >&2 && exit 2 ;;
esac
(($# == 1)) || targets=("${@:2}")
profile=${PROFILE:-release}
built=${CARGO_TARGET_DIR:-target}
out=$built/apple/$system
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
export IPHONEOS_DEPLOYMENT_TARGET=12.0 MACOSX_DEPLOYMENT_TARGET=11.0
use_python_tools
if [[ $(uname) != Darwin ]]; then
  install_packages llvm
  llvm=$(llvm-config --bindir)/llvm-
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
c_functions | sed 's/^/_/' >"$work/TensorFlowLiteC.exports"
# Zig lists the exports of macOS's libSystem. What Rust's iOS targets call is in iOS's too.
system_exports=$(grep -oE '\b_[A-Za-z0-9_$]+' "$tools"/python/lib/*/site-packages/ziglang/lib/libc/darwin/libSystem.tbd |
  sort -u | tr '\n' ,)

# link TARGET MODULE INSTALL_NAME: writes $work/MODULE/PLATFORM/ARCHITECTURE.
link() {
  local architecture=${1%%-*} platform oldest=$IPHONEOS_DEPLOYMENT_TARGET
  case $1 in
    *-darwin) platform=macos oldest=$MACOSX_DEPLOYMENT_TARGET ;;
    aarch64-apple-ios) platform=ios ;;
    aarch64-*) platform=ios-simulator oldest=14.0 ;;
    *) platform=ios-simulator ;;
  esac
  architecture=${architecture/aarch64/arm64}
  cat >"$work/libSystem.tbd" <<TBD
--- !tapi-tbd
tbd-version: 4
targets: [ $architecture-$platform ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ $architecture-$platform ]
    symbols: [ $system_exports dyld_stub_binder ]
...
TBD
  mkdir -p "$work/$2/$platform"
  touch "$work/$2.exports"
  local library=$work/$2/$platform/$architecture exports=(-exported_symbols_list "$work/$2.exports")
  while read -r symbol; do exports+=(-u "$symbol"); done <"$work/$2.exports"
  "$(rustc --print target-libdir)/../bin/rust-lld" -flavor darwin -dylib -arch "$architecture" \
    -platform_version "$platform" "$oldest" 18.0 -install_name "$3" -current_version 1 -compatibility_version 1 \
    -dead_strip -x -S -application_extension "${exports[@]}" -L "$work" -lSystem \
    "$built/$1/${profile/dev/debug}/libflintlite_c.a" -o "$library"
  "${llvm:-}nm" -gj --defined-only "$library" | sort | diff <(sort "$work/$2.exports") -
}

plist() {
  python3 -c 'import json, plistlib, sys; plistlib.dump(json.load(sys.stdin), sys.stdout.buffer)' >"$1/Info.plist"
}

# The pod's headers are in one folder. Those for Metal and Core ML are in the main framework, with their code.
write_headers() {
  local module=$1 folder=$2
  if [[ $module != TensorFlowLiteC ]]; then
    echo '#include <TensorFlowLiteC/TensorFlowLiteC.h>' >"$folder/$module.h"
    return
  fi
  for header in $(cc -MM -Iffi/include ffi/include/flintlite.h | grep -oE '[^ ]+\.h' | sort -u); do
    sed -E 's|#include "(.*/)?(.*)"|#include <TensorFlowLiteC/\2>|' "$header" >"$folder/${header##*/}"
  done
  echo '#include <TensorFlowLiteC/flintlite.h>' >"$folder/$module.h"
}

write_xcframework() {
  local module=$1 slices=()
  for binaries in "$work/$module"/*; do
    local architectures variant='' platform=iPhoneOS slice
    architectures=$(cd "$binaries" && echo *)
    slice=ios-${architectures// /_}
    if [[ $binaries == *simulator ]]; then
      slice+=-simulator platform=iPhoneSimulator variant='"SupportedPlatformVariant": "simulator",'
    fi
    local framework=$out/$module.xcframework/$slice/$module.framework
    mkdir -p "$framework"/{Headers,Modules}
    "${llvm:-}lipo" -create "$binaries"/* -output "$framework/$module"
    write_headers "$module" "$framework/Headers"
    printf 'framework module %s {\n  umbrella header "%s.h"\n  export *\n  module * { export * }\n}\n' \
      "$module" "$module" >"$framework/Modules/module.modulemap"
    plist "$framework" <<JSON
{"CFBundleExecutable": "$module", "CFBundleName": "$module", "CFBundleIdentifier": "flintlite.$module",
 "CFBundlePackageType": "FMWK", "CFBundleShortVersionString": "$version", "CFBundleVersion": "$version",
 "CFBundleSupportedPlatforms": ["$platform"], "MinimumOSVersion": "$IPHONEOS_DEPLOYMENT_TARGET"}
JSON
    slices+=("{\"LibraryIdentifier\": \"$slice\", \"LibraryPath\": \"$module.framework\", $variant
      \"SupportedPlatform\": \"ios\", \"SupportedArchitectures\": [\"${architectures// /\", \"}\"]}")
  done
  plist "$out/$module.xcframework" <<JSON
{"AvailableLibraries": [$(IFS=, && echo "${slices[*]}")], "CFBundlePackageType": "XFWK", "XCFrameworkFormatVersion": "1.0"}
JSON
}

# Imports each module as Swift would, and uses what TensorFlow Lite's Swift sources do.
check_modules() {
  local search=()
  for folder in "$out"/*.xcframework/"$1"; do search+=(-F "$folder"); done
  clang -x objective-c -fmodules -fmodules-cache-path="$work/modules" -Wall -Werror -fsyntax-only "${search[@]}" \
    ffi/apple/imports.m
}

modules=(TensorFlowLiteC TensorFlowLiteCCoreML TensorFlowLiteCMetal)
rm -rf "$out"
mkdir -p "$out"
for target in "${targets[@]}"; do
  use_rust_target "$target"
  cargo rustc -q -p flintlite-ffi --lib --crate-type staticlib --profile "$profile" --target "$target"
  if [[ $system == macos ]]; then
    link "$target" TensorFlowLiteC @rpath/libtensorflowlite_c.dylib
  else
    for module in "${modules[@]}"; do link "$target" "$module" "@rpath/$module.framework/$module"; done
  fi
done

if [[ $system == macos ]]; then
  "${llvm:-}lipo" -create "$work"/TensorFlowLiteC/macos/* -output "$out/libtensorflowlite_c.dylib"
else
  for module in "${modules[@]}"; do write_xcframework "$module"; done
  cp ffi/apple/Package.swift LICENSE "$out/"
  command -v clang >/dev/null || install_packages clang
  for slice in "$out"/TensorFlowLiteC.xcframework/ios-*; do check_modules "${slice##*/}"; done
fi
echo "$out"
