#!/usr/bin/env bash
# Usage: scripts/test-arm-wheel.sh WHEEL
# Runs the README's Python lines on an aarch64 or armv7 wheel, with Debian's Python under QEMU.
set -euo pipefail
wheel=$(realpath "${1:?usage: $0 WHEEL}")
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
case $wheel in
  *aarch64.whl) architecture=arm64 qemu=qemu-aarch64 ;;
  *armv7l.whl) architecture=armhf qemu=qemu-arm ;;
  *) echo "$0: $wheel is for neither aarch64 nor armv7" >&2 && exit 2 ;;
esac
root=$tools/python-$architecture
install_packages qemu-user
unpack_packages "$root" "$architecture" install -yd --no-install-recommends python3 python3-numpy python3-pil
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
python3 -m zipfile -e "$wheel" "$site"

# Debian links these into place only when it installs them.
libraries=$(printf '%s:' "$root"/usr/lib/*/{blas,lapack})
# shellcheck disable=SC2016 # The backticks are Markdown's.
sed -n '/^```python$/,/^```$/{/```/!p}' README.md |
  $qemu -L "$root" -E "LD_LIBRARY_PATH=${libraries%:}" -E "PYTHONPATH=$site" "$root/usr/bin/python3" - | grep cat
