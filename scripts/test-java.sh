#!/usr/bin/env bash
# Usage: scripts/test-java.sh [arm64]
# Runs android/tests and the Kotlin example on a JVM, against a debug build of the library. With
# arm64, it runs the tests on Debian's arm64 JVM under QEMU. It needs Debian's junit4 package.
set -euo pipefail
cd "$(dirname "$0")/.."
built=${CARGO_TARGET_DIR:-target}
work=$built/java-tests/${1:-host}
tools=${FLINTLITE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/flintlite-cross}
classes=$work/classes:/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar

# Unpacks it through an apt state of its own, which leaves the system's as it is.
fetch_arm64_jvm() {
  local apt=$jvm/apt
  mkdir -p "$apt"/{lists,cache/archives}/partial
  : >"$apt/status"
  local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$apt/lists"
    -o "Dir::State::Status=$apt/status" -o "Dir::Cache=$apt/cache")
  apt-get "${options[@]}" update
  (cd "$apt" && apt-get "${options[@]}" download openjdk-17-jre-headless libc6 libstdc++6 libgcc-s1 zlib1g \
    libjpeg62-turbo liblcms2-2)
  for package in "$apt"/*.deb; do dpkg -x "$package" "$jvm"; done
  rm -r "$apt"
}

rm -rf "$work"
mkdir -p "$work/lib"
cargo run -q -p flintlite-ffi --example test-models -- "$work/models"
case ${1:-host} in
  host)
    cargo build -q -p flintlite-ffi --features jni
    library=$built/debug/libflintlite_c.so java=(java) ;;
  arm64)
    scripts/cross.sh arm64 build -q -p flintlite-ffi --features jni
    library=$built/aarch64-unknown-linux-gnu/debug/libflintlite_c.so jvm=$tools/jvm-arm64
    java=(qemu-aarch64 -cpu cortex-a76 -L "$jvm" "$jvm/usr/lib/jvm/java-17-openjdk-arm64/bin/java" -Xint)
    [[ -x ${java[5]} ]] || fetch_arm64_jvm ;;
  *) echo "usage: $0 [arm64]" >&2 && exit 2 ;;
esac
cp "$library" "$work/lib/libtensorflowlite_jni.so"
find android/{java,tests} -name '*.java' -exec \
  javac --release 8 -Xlint:all,-options,-path -Werror -cp "$classes" -d "$work/classes" {} +

# -Xcheck:jni prints its findings, and leaves the exit status alone.
junit() {
  "${java[@]}" -Xcheck:jni -Djava.library.path="$1" -Dtest.models="$work/models" -cp "$classes" \
    -Dtest.library="$work/lib/libtensorflowlite_jni.so" org.junit.runner.JUnitCore "${@:2}" 2>&1 | tee "$work/log"
  if grep -qiE 'warning.*(JNI|native method)' "$work/log"; then exit 1; fi
}
junit "$work/lib" DataTest InterpreterTest ThreadsTest ClassifierTest
junit "$work/models" MissingLibraryTest
[[ ${1:-host} == host ]] || exit 0

echo "the Kotlin example"
PATH=$PATH:$tools/kotlin/libexec/kotlin/bin
command -v kotlinc >/dev/null || micromamba create -qy -p "$tools/kotlin" -c conda-forge --no-deps kotlin=2.3.20
kotlinc android/examples/Scatter.kt -Werror -cp "$work/classes" -include-runtime -d "$work/example.jar"
java -Djava.library.path="$work/lib" -cp "$work/example.jar:$work/classes" ScatterKt models/sparse_to_dense.tflite |
  diff - <(printf '0 5 0 0\n0 0 0 6\n7 0 0 0\n')
