#!/usr/bin/env bash
# Usage: scripts/check-aar.sh AAR
# Checks each library's exports, imports and 16 KiB alignment, and the manifest if aapt2 is installed.
# Set FEATURES as for build-aar.sh.
set -euo pipefail
aar=$(realpath "${1:?usage: $0 AAR}")
root=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/tools.sh
source "$root/scripts/tools.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
jar xf "$aar"

fail() {
  echo "$0: $*" >&2
  exit 1
}

# The C ABI, and a function for each native method.
headers=(flintlite.h) classes=(org.tensorflow.lite.Native)
[[ ${FEATURES:-} != *text* ]] || headers+=(flintlite_text.h) classes+=(flintlite.NativeText)
{
  c_functions "${headers[@]}"
  for class in "${classes[@]}"; do
    javap -p -cp classes.jar "$class" | sed -n "s/.* native .* \([A-Za-z]*\)(.*/Java_${class//./_}_\1/p"
  done
} | sort >expected
grep -v '^#' "$root/android/aar/imports.txt" | tr -s ' ' '\n' | sort >allowed

for library in jni/*/libtensorflowlite_jni.so; do
  readelf -W --dyn-syms "$library" | awk '$1 ~ /^[1-9][0-9]*:$/ { sub(/@.*/, "", $8); print $5, $7, $8 }' >symbols
  awk '$2 != "UND" { print $3 }' symbols | sort | diff expected - || fail "$library has other exports"

  needed=$(readelf -d "$library" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort | xargs)
  [[ $needed == "libc.so libdl.so liblog.so libm.so" ]] || fail "$library needs $needed"
  # The NDK has checked the imports of a library that it linked. A weak import may be absent.
  if [[ $(readelf -SW "$library") != *.note.android.ident* ]]; then
    unknown=$(awk '$2 == "UND" && $1 != "WEAK" { print $3 }' symbols | sort | comm -23 - allowed | xargs)
    [[ -z $unknown ]] || fail "$library imports what android/aar/imports.txt lacks: $unknown"
  fi

  while read -r kind _ address _ _ size rest; do
    case $kind in
      LOAD) ((${rest##* } >= 16384)) || fail "$library has a segment aligned to ${rest##* }" ;;
      GNU_RELRO) (((address + size) % 16384 == 0)) || fail "$library's read-only data ends inside a page" ;;
      TLS) fail "$library has ELF thread-locals, which need API level 29" ;;
    esac
  done < <(readelf -lW "$library")
  echo "$library: $(wc -c <"$library") bytes, $(wc -l <expected) exports"
done

framework=/usr/share/android-framework-res/framework-res.apk
if command -v aapt2 >/dev/null && [[ -f $framework ]]; then
  aapt2 link -I $framework --manifest AndroidManifest.xml -o check.apk
fi
