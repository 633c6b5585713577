#!/usr/bin/env bash
# Usage: scripts/bench-android.sh MODEL [FLAG...]
# Times a model on the phone that adb is connected to, or the one that ANDROID_SERIAL names. The flags are
# those of `flintlite bench`. It needs no NDK: the command is linked statically, with musl.
set -euo pipefail
model=$(realpath -e "${1:?usage: $0 MODEL [FLAG...]}")
cd "$(dirname "$0")/.."
profile=${PROFILE:-release}
abi=$(adb shell getprop ro.product.cpu.abi | tr -d '\r')
case $abi in
  arm64-v8a) target=aarch64-unknown-linux-musl ;;
  armeabi-v7a) target=armv7-unknown-linux-musleabihf ;;
  x86_64) target=x86_64-unknown-linux-musl ;;
  *) echo "$0: there is no build for the ABI '$abi'" >&2 && exit 1 ;;
esac
scripts/cross.sh "$target" build -q -p flintlite-cli --profile "$profile" --config "target.$target.linker='rust-lld'"

folder=/data/local/tmp/flintlite
adb shell mkdir -p $folder
trap 'adb shell rm -r $folder' EXIT
adb push "${CARGO_TARGET_DIR:-target}/$target/${profile/dev/debug}/flintlite" $folder/flintlite >&2
adb push "$model" $folder/model.tflite >&2
# adb joins its arguments for the phone's shell.
flags=("${@:2}")
adb shell "cd $folder && chmod 755 flintlite && ./flintlite bench model.tflite ${flags[*]@Q}"
