#!/usr/bin/env bash
# Usage: scripts/cross.sh arm64|armv7|TARGET CARGO_COMMAND [ARGUMENT...]
# Runs cargo for another architecture, and sets up its toolchain first. Tests run under QEMU, on the
# CPU that QEMU_CPU names:
#   QEMU_CPU=cortex-a53 scripts/cross.sh arm64 test -p flintlite-kernels
set -euo pipefail
if (($# < 2)); then
  sed -n '2,5s/^# //p' "$0" >&2
  exit 2
fi
case $1 in
  arm64) target=aarch64-unknown-linux-gnu ;;
  armv7) target=armv7-unknown-linux-gnueabihf ;;
  *) target=$1 ;;
esac
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
use_rust_target "$target"

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
export CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER=arm-linux-gnueabihf-gcc
export CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_RUNNER="qemu-arm -L /usr/arm-linux-gnueabihf"
exec cargo "$2" --target "$target" "${@:3}"
