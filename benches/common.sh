# shellcheck shell=bash
# What the benchmarks share: a release build, a lab, and a home with no Argo CD login. It is sourced.

root=$(cd "$(dirname "$0")/.." && pwd)
if [[ -z ${SYNCHOLD:-} ]]; then
  cargo build --locked --release --manifest-path "$root/Cargo.toml"
  export SYNCHOLD=${CARGO_TARGET_DIR:-$root/target}/release/synchold
fi
[[ ${LAB_DIR:-} ]] || exec "$root/tests/lab/with-lab" "$0" "$@"
# shellcheck source=/dev/null
source "$LAB_DIR/env"

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
printf '[user]\nname = oncall\nemail = oncall@example.invalid\n' >"$home/.gitconfig"
# shellcheck disable=SC2034
synchold=(env -i PATH="$PATH" HOME="$home" KUBECONFIG="$KUBECONFIG" SYNCHOLD_NO_WARDEN=true "$SYNCHOLD")

timed() { # name arguments...
  local start=${EPOCHREALTIME/[.,]/}
  "${synchold[@]}" "${@:2}" >"$home/output" 2>&1 || { cat "$home/output" >&2; exit 1; }
  echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000)) >>"$home/$1.ms"
}

report() { # name
  local times
  mapfile -t times < <(sort -n "$home/$1.ms")
  printf '%-14s median %5d ms  (%d to %d, %d rounds)\n' "$1" "${times[${#times[@]} / 2]}" "${times[0]}" "${times[-1]}" ${#times[@]}
}
