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
