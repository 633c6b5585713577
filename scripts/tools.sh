# shellcheck shell=bash
# Functions that fetch tools for the other scripts, which source this file.

scripts=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
tools=${FLINTLITE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/flintlite-cross}

# install_packages PACKAGE...: on Debian, unless they are there.
install_packages() {
  if [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]]; then
    return
  fi
  local apt=(apt-get -qq -o DPkg::Lock::Timeout=600)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# unpack_packages FOLDER ARCHITECTURE APT_COMMAND...: unpacks what the command downloads, unless the
# folder exists. An apt state of its own leaves the system's as it is. SUITE picks another release.
unpack_packages() {
  local folder=$1 state=$1.apt mirror
  [[ ! -d $folder ]] || return 0
  mkdir -p "$state"/{lists,cache/archives}/partial
  : >"$state/status"
  local options=(-qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State::Lists=$state/lists"
    -o "Dir::State::Status=$state/status" -o "Dir::Cache=$state/cache" -o APT::Sandbox::User="$(id -un)")
  if [[ -n ${SUITE:-} ]]; then
    # shellcheck disable=SC2016 # The variable is apt's.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
    echo "deb $mirror $SUITE main" >"$state/sources.list"
    options+=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-)
  fi
  apt-get "${options[@]}" update
  (cd "$state/cache/archives" && apt-get "${options[@]}" "${@:3}" >/dev/null)
  for package in "$state"/cache/archives/*.deb; do dpkg -x "$package" "$state/root"; done
  mv "$state/root" "$folder"
  rm -r "$state"
}

# use_rust_target TARGET: lets cargo build for it.
use_rust_target() {
  "$scripts/cross-setup.sh" "$1" >&2
  local private
  private=$tools/rust-$(rustc --version | cut -d' ' -f2)
  if [[ -d $private/lib/rustlib/$1 ]]; then
    export PATH=$private/bin:$PATH
  fi
}

# use_python_tools: puts maturin and Zig on the path.
use_python_tools() {
  if [[ ! -x $tools/python/bin/maturin ]]; then
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check 'maturin~=1.17' 'ziglang~=0.17.0' >&2
  fi
  export PATH=$tools/python/bin:$PATH
}

# use_android_tools: puts kotlinc on the path, and sets ANDROID_JAR, unless you have.
use_android_tools() {
  export PATH=$PATH:$tools/kotlin/libexec/kotlin/bin
  command -v kotlinc >/dev/null || micromamba create -qy -p "$tools/kotlin" -c conda-forge --no-deps kotlin=2.3.20
  if [[ -z ${ANDROID_JAR:-} ]]; then
    SUITE=sid unpack_packages "$tools/android-23" amd64 download libandroid-23-java
    export ANDROID_JAR=$tools/android-23/usr/share/java/com.android.android-23.jar
  fi
}

# c_functions [HEADER...]: lists what the C headers declare, which is what each library exports.
c_functions() {
  printf '#include "%s"\n' "${@:-flintlite.h}" | cc -E -I"$scripts/../ffi/include" - |
    grep -oE '(TfLite|TFLGpu|Flintlite)[A-Za-z0-9_]+\(' | tr -d '(' | sort
}
