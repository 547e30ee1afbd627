#!/usr/bin/env bash
# A tour that needs no server. The secrets are in secrets.json.vault, whose password is in demo.password.
set -euo pipefail
cd "$(dirname "$0")"

inlay=${INLAY:-../build/inlay}
[[ -x $inlay ]] || inlay=$(command -v inlay)
export ANSIBLE_VAULT_PASSWORD_FILE=demo.password

explain() { printf '\n# %s\n' "$1"; }
show() {
  echo "\$ inlay $*"
  "$inlay" "$@" 2>&1
}

explain "A job may call decrypt_file(), vault() and the like wherever it has a value."
echo "$ cat web.nomad.hcl"
cat web.nomad.hcl

explain "This is the job that Nomad gets. DB_URL has moved to a template, which takes the password from a Nomad Variable."
show job render web.nomad.hcl

explain "inlay knows which bytes came from the encrypted file, and hides just those."
show eval "\"postgres://app:\${jsondecode(decrypt_file(\"secrets.json.vault\")).db_password}@db/app\""

explain "A job's meta can be read by anyone who may read the job, so a secret there is refused."
! show job render leaky.nomad.hcl || exit 1

explain "A configuration file, first with its secrets hidden."
show render -redact app.conf.tpl

explain "Only a command that exists to give plaintext prints the password."
show render app.conf.tpl
