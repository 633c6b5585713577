#!/usr/bin/env bash
# Usage: scripts/test-avx512.sh TEST_BINARY [ARGUMENT...]
# Runs a test binary that `cargo test --no-run` built on an emulated CPU with AVX-512 and VNNI. QEMU has
# none, so this boots Linux under Bochs, which is about a hundred times slower than the host. For Debian.
set -euo pipefail
if (($# < 1)); then
  sed -n '2,4s/^# //p' "$0" >&2
  exit 2
fi
parts=${FLINTLITE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/flintlite-cross}/bochs

install_tools() {
  local apt=(apt-get -qq -o DPkg::Lock::Timeout=600) kernel
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends bochs bochs-term bochsbios cpio genisoimage vgabios >/dev/null
  kernel=$(apt-cache depends linux-image-cloud-amd64 | grep -o 'linux-image-[0-9].*' | sed -n 1p)
  mkdir -p "$parts"
  (cd "$parts" && apt-get -qq download "$kernel" busybox-static isolinux syslinux-common)
  for package in "$parts"/*.deb; do dpkg -x "$package" "$parts"; done
}
command -v bochs >/dev/null && [[ -x $parts/bin/busybox ]] || install_tools

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{root/proc,disc}
cp "$1" "$work/root/test"
cp "$parts/bin/busybox" "$work/root"
ldd "$1" | grep -o '/[^ ]*' | xargs cp --parents --dereference -t "$work/root"
cat >"$work/root/init" <<END
#!/busybox sh
/busybox mount -t proc proc /proc
/busybox grep -q avx512_vnni /proc/cpuinfo && /test $(printf '%q ' "${@:2}") && echo PASSED
/busybox sleep 1
/busybox poweroff -f
END
chmod +x "$work/root/init"

cd "$work"
(cd root && find . | cpio --quiet -o -H newc) >disc/root
cp "$parts"/boot/vmlinuz-* disc/linux
find "$parts" \( -name isolinux.bin -o -name ldlinux.c32 \) -exec cp {} disc \;
# Linux trips over Bochs's forms of these CPU features.
echo "default linux initrd=root console=ttyS0,115200 quiet mitigations=off cryptomgr.notests" \
  "clearcpuid=xsaves,xsavec,pku,fsrm" >disc/isolinux.cfg
genisoimage -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc
cat >settings <<END
cpu: model=corei7_icelake_u, ips=200000000, reset_on_triple_fault=0
megs: 1024
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=output
display_library: term
sound: driver=dummy
speaker: enabled=0
panic: action=fatal
log: log
END
# Debian's Bochs starts in its debugger, needs a terminal, and ends with a failure even when all is well.
echo continue >debugger
TERM=xterm script -qc 'bochs -q -f settings -rc debugger' /dev/null </dev/null >/dev/null || true
cat output
grep -q ^PASSED output
