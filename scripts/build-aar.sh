#!/usr/bin/env bash
# Usage: scripts/build-aar.sh [ABI...] [MODEL...]
# Builds and checks target/flintlite.aar, by default for arm64-v8a and x86_64, and puts it in the Maven
# repository target/maven. If ANDROID_NDK_HOME names an NDK (r23 or later), that links the libraries,
# and armeabi-v7a is built too. Given models, the libraries have only what those need.
# FEATURES=text adds text generation.
set -euo pipefail
abis=()
models=()
for argument; do
  if [[ -f $argument ]]; then models+=("$(realpath "$argument")"); else abis+=("$argument"); fi
done
cd "$(dirname "$0")/.."
built=${CARGO_TARGET_DIR:-target}
ndk=${ANDROID_NDK_HOME:-${ANDROID_NDK_ROOT:-}}
profile=${PROFILE:-release}
stage=$built/aar
((${#abis[@]})) || abis=(arm64-v8a x86_64 ${ndk:+armeabi-v7a})
if ((${#models[@]})); then
  # shellcheck source=scripts/select-models.sh
  source scripts/select-models.sh
  select_models "${models[@]}"
fi

# Android's loader needs no symbol versions, but programs linked against TensorFlow Lite ask for them.
link_flags=(--version-script=ffi/exports.map '--undefined-glob=TfLite*' '--undefined-glob=TFLGpu*'
  '--undefined-glob=Flintlite*' '--undefined-glob=Java_*' --soname=libtensorflowlite_jni.so
  --gc-sections --icf=all --strip-all --eh-frame-hdr --hash-style=both --build-id=sha1
  -znow -zrelro -znoexecstack -zmax-page-size=16384 -zcommon-page-size=16384)

link_with_ndk() {
  local clang=("$ndk"/toolchains/llvm/prebuilt/*/bin/clang)
  "${clang[0]}" --target="${target/armv7/armv7a}21" -shared "$archive" -o "$library" \
    "${link_flags[@]/#/-Wl,}" -Wl,--no-undefined -llog -ldl -lm
}

# Empty libraries stand for Android's. check-aar.sh then confirms that Android has each import.
link_without_ndk() {
  local lld=("$(rustc --print target-libdir)/../bin/rust-lld" -flavor gnu -shared -m "$emulation")
  local stubs=$built/$target/stubs
  mkdir -p "$stubs"
  for name in liblog.so libdl.so libm.so libc.so; do
    "${lld[@]}" --soname=$name "$archive" -o "$stubs/$name"
  done
  [[ $abi != arm64-v8a ]] || lld+=(--fix-cortex-a53-843419)
  "${lld[@]}" "$archive" -o "$library" "${link_flags[@]}" -L "$stubs" -llog -ldl -lm -lc
}

rm -rf "$stage" "$built/flintlite.aar"
for abi in "${abis[@]}"; do
  case $abi in
    arm64-v8a) target=aarch64-linux-android emulation=aarch64linux ;;
    x86_64) target=x86_64-linux-android emulation=elf_x86_64 ;;
    armeabi-v7a) target=armv7-linux-androideabi && : "${ndk:?armeabi-v7a needs the NDK}" ;;
    *) echo "$0: $abi is neither an ABI nor a file" >&2 && exit 2 ;;
  esac
  features=jni,own-unwinder link=link_without_ndk
  [[ -z $ndk ]] || features=jni link=link_with_ndk
  scripts/cross.sh "$target" rustc -q --profile "$profile" -p flintlite-ffi --lib --crate-type staticlib \
    --features "$features${FEATURES:+,$FEATURES}${models[0]:+,$selected_features}"
  archive=${CARGO_TARGET_DIR:-target}/$target/${profile/dev/debug}/libflintlite_c.a
  library=$stage/jni/$abi/libtensorflowlite_jni.so
  mkdir -p "$stage/jni/$abi"
  $link
done

scripts/build-classes.sh "$stage/classes.jar"
cp android/aar/{AndroidManifest.xml,proguard.txt} LICENSE "$stage/"
cp -RL ffi/include "$stage/headers"
: >"$stage/R.txt"
jar cMf "$built/flintlite.aar" -C "$stage" .
scripts/check-aar.sh "$built/flintlite.aar"

version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
artifact=$built/maven/flintlite/flintlite/$version/flintlite-$version
mkdir -p "$(dirname "$artifact")"
cp "$built/flintlite.aar" "$artifact.aar"
sed "s/@VERSION@/$version/" android/aar/flintlite.pom >"$artifact.pom"
