#!/usr/bin/env bash
# Usage: scripts/test-java.sh [arm64]
# Runs android/tests and the Kotlin example on a JVM, against a debug build of the library, before and
# after ProGuard. With arm64, it runs the tests on Debian's arm64 JVM under QEMU.
set -euo pipefail
cd "$(dirname "$0")/.."
built=${CARGO_TARGET_DIR:-target}
work=$built/java-tests/${1:-host}
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
install_packages junit4 proguard-cli
use_android_tools
kotlin=$(dirname "$(realpath "$(command -v kotlinc)")")/../lib/kotlin-stdlib.jar
libraries=/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar:$kotlin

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
    unpack_packages "$jvm" arm64 download openjdk-17-jre-headless libc6 libstdc++6 libgcc-s1 zlib1g \
      libjpeg62-turbo liblcms2-2 ;;
  *) echo "usage: $0 [arm64]" >&2 && exit 2 ;;
esac
cp "$library" "$work/lib/libtensorflowlite_jni.so"
scripts/build-classes.sh "$work/classes.jar"
app=$work/tests:$work/classes.jar
find android/tests -name '*.java' -exec \
  javac --release 8 -Xlint:all,-options,-path -Werror -cp "$app:$libraries" -d "$work/tests" {} +
kotlinc android/{examples,tests}/*.kt -Werror -cp "$app:$libraries:$ANDROID_JAR" -d "$work/tests"

# junit CLASS_PATH LIBRARY_PATH TEST...
junit() {
  "${java[@]}" -Xcheck:jni -Djava.library.path="$2" -Dtest.models="$work/models" -cp "$1:$libraries" \
    -Dtest.library="$work/lib/libtensorflowlite_jni.so" org.junit.runner.JUnitCore "${@:3}" 2>&1 | tee "$work/log"
  # -Xcheck:jni prints its findings, and leaves the exit status alone.
  if grep -qiE 'warning.*(JNI|native method)' "$work/log"; then exit 1; fi
}
tests=(DataTest InterpreterTest ThreadsTest ClassifierTest CompiledModelTest)
junit "$app" "$work/lib" "${tests[@]}"
junit "$app" "$work/models" MissingLibraryTest
[[ ${1:-host} == host ]] || exit 0

echo "the tests and the Kotlin example, shrunk and renamed by ProGuard"
proguard -injars "$app" -outjars "$work/shrunk.jar" -libraryjars "$ANDROID_JAR:$libraries" \
  @android/aar/proguard.txt @android/tests/proguard.txt >/dev/null
junit "$work/shrunk.jar" "$work/lib" "${tests[@]}"
junit "$app" "$work/lib" MissingTextTest
java -Djava.library.path="$work/lib" -cp "$work/shrunk.jar:$kotlin" ScatterKt models/sparse_to_dense.tflite |
  diff - <(printf '0 5 0 0\n0 0 0 6\n7 0 0 0\n')

echo "text generation, with a library that has it"
cargo build -q -p flintlite-ffi --features jni,text
cp "$library" "$work/lib/libtensorflowlite_jni.so"
junit "$app" "$work/lib" ConversationTest
junit "$work/shrunk.jar" "$work/lib" ConversationTest
