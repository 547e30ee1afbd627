# shellcheck shell=bash
# The commands that a case in tests/cases/errors may use, besides inlay and the system's.

# repeat COUNT TEXT
repeat() { yes -- "$2" | head -n "$1" | tr -d '\n'; }

# failing CALL ERRNO[:when=N] COMMAND...: makes that system call fail, each time or the Nth time.
failing() { ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e "trace=$1" -e "inject=$1:error=$2" "${@:3}"; }

# unprivileged COMMAND...: file modes hold for it, even if root runs the tests.
unprivileged() { unshare --map-user=1000 --map-group=1000 "$@"; }

# with_mounts SCRIPT: runs it where it may mount.
with_mounts() { unshare --map-root-user --mount sh -c "$1"; }

# without_network COMMAND...: it can reach no other host.
without_network() { unshare --map-root-user --net "$@"; }

# on_terminal COMMAND...: standard input is typed into it, and its standard error stays ours.
on_terminal() { script --quiet --return --command "${*@Q} 2>&3" /dev/null 3>&2; }

# until_logged WORDS COMMAND...: runs a watcher until it logs WORDS, and prints that line alone.
until_logged() {
  "${@:2}" >log 2>&1 &
  until grep -qsF -- "$1" log || ! kill -0 $! 2>/dev/null; do sleep 0.02; done
  kill $! 2>/dev/null
  wait $!
  grep -m 1 -F -- "$1" log >&2
}

# in_clouds COMMAND...: it has credentials for AWS and Google, and the fake server stands for both.
in_clouds() {
  AWS_ENDPOINT_URL=$NOMAD_ADDR AWS_REGION=eu-west-1 AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=secret \
    CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER=$NOMAD_ADDR GOOGLE_OAUTH_ACCESS_TOKEN=token "$@"
}

# The rest need `keys`.
# shellcheck disable=SC2120 # The cases pass the arguments.
make_bundle() { inlay bundle make -host web -recipient "$RECIPIENT" -signing-key deploy -out web.bundle "$@"; }
publish_bundle() { inlay bundle publish -host web -recipient "$RECIPIENT" -signing-key deploy "$@"; }
apply_bundle() { inlay bundle apply -identity age.key -signers signers -root root -state state "$@"; }

# forge_bundle SED-SCRIPT: makes web.bundle, edits its manifest, and signs that again.
forge_bundle() {
  make_bundle && age -d -i age.key web.bundle | tar -xm && sed -i "$1" manifest.json &&
    ssh-keygen -q -Y sign -n inlay-bundle -f deploy <manifest.json >manifest.json.sig &&
    tar -c manifest.json* files/* | age -r "$RECIPIENT" >web.bundle
}
