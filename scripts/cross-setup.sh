#!/usr/bin/env bash
# Usage: scripts/cross-setup.sh [TARGET...]
# Installs what scripts/cross.sh needs on Debian: QEMU, a linker and Rust's standard library for each
# target (by default arm64 and armv7 Linux). Does nothing where they are already there.
#
# With plain rustup, `rustup target add TARGET` is all that Rust needs. Where rustup cannot download,
# this builds the library from conda-forge's sources, into a private copy of the toolchain.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
(($#)) || set -- aarch64-unknown-linux-gnu armv7-unknown-linux-gnueabihf
mkdir -p "$tools"
exec 9>"$tools/lock"
flock 9

has_std() {
  compgen -G "$1/lib/rustlib/$2/lib/libstd-*.rlib" >/dev/null
}

build_std() {
  local target=$1 work=$private/build
  if [[ ! -d $private/lib/rustlib/src ]]; then
    micromamba create -qy -p "$work/source" -c conda-forge --no-deps "rust-src=$version"
    cp -a "$sysroot/bin" "$sysroot/lib" "$private/"
    cp -a "$work/source/lib/rustlib/src" "$private/lib/rustlib/"
  fi
  mkdir -p "$work/src" "$private/lib/rustlib/$target/lib"
  : >"$work/src/lib.rs"
  printf '[package]\nname = "empty"\nedition = "2024"\n[workspace]\n' >"$work/Cargo.toml"
  (cd "$work" && PATH=$private/bin:$PATH RUSTC_BOOTSTRAP=1 \
    RUSTFLAGS="-Zforce-unstable-if-unmarked -Cembed-bitcode=yes" \
    cargo build -q --release --target-dir target --target "$target" -Zbuild-std=std,panic_abort,panic_unwind,test)
  rm "$work/target/$target/release/deps/"libempty-*
  cp "$work/target/$target/release/deps/"lib*.{rmeta,rlib} "$private/lib/rustlib/$target/lib/"
  rm -rf "$work"
}

sysroot=$(rustc --print sysroot)
version=$(rustc --version | cut -d' ' -f2)
private=$tools/rust-$version
for target; do
  case $target in
    aarch64-unknown-linux-gnu)
      install_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross libstdc++6-arm64-cross ;;
    armv7-unknown-linux-gnueabihf) install_packages qemu-user gcc-arm-linux-gnueabihf libc6-dev-armhf-cross ;;
  esac
  has_std "$sysroot" "$target" || has_std "$private" "$target" ||
    timeout 120 rustup target add "$target" 2>/dev/null || build_std "$target"
done
