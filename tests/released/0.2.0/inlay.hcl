vault {
  name     = "next"
  address  = "https://vault.example.com:8200"
  cert_pem = "a certificate"
  key_pem  = "its key"
}

consul {
  name        = "next"
  address     = "https://consul.example.com:8501"
  partition   = "team"
  partial     = true
  secret_keys = ["*/dsn"]
}

file "/etc/next.conf" {
  content         = "[[ 1 ]]"
  pipe            = "consul-template"
  left_delimiter  = "[["
  right_delimiter = "]]"
}

vault {
  name         = "cloud"
  address      = "https://vault.example.com:8200"
  token_helper = "/usr/local/bin/vault-keychain"

  auth "aws" {
    type          = "iam"
    header_value  = "vault.example.com"
    region        = "eu-west-1"
    profile       = "ops"
    access_key    = "an id"
    secret_key    = "its secret"
    session_token = "its token"
  }
  auth "gcp" {
    service_account = "web@shop.iam.gserviceaccount.com"
    credentials     = "{}"
    jwt_exp         = 5
  }
  auth "azure" {
    resource                      = "https://management.azure.com/"
    client_id                     = "a client"
    object_id                     = "an object"
    scope                         = "https://management.azure.com/.default"
    authenticate_from_environment = true
  }
}

aws {
  name              = "next"
  region            = "eu-west-1"
  profile           = "ops"
  access_key        = "an id"
  secret_key        = "its secret"
  session_token     = "its token"
  role_arn          = "arn:aws:iam::111122223333:role/reader"
  role_session_name = "inlay"
  external_id       = "agreed"
  ca_file           = "ca.pem"
  timeout           = "10s"
  max_retries       = 2
}

gcp {
  name             = "next"
  project          = "shop"
  credentials      = "{}"
  credentials_file = "account.json"
  access_token     = "a token"
  timeout          = "10s"
  max_retries      = 2
}

azure {
  name                    = "next"
  tenant_id               = "a tenant"
  client_id               = "a client"
  client_secret           = "its password"
  client_certificate_file = "client.pem"
  federated_token_file    = "token"
  timeout                 = "10s"
  max_retries             = 2
}

data {
  inventory    = ["inventory/prod", "web1,"]
  playbook_dir = "playbooks"
  facts        = "facts"
  file_roots   = ["salt", "formulas"]
}

file "/run/next.token" {
  content    = vault_token({ cluster = "next" })
  mend       = true
  gather     = "2s"
  gather_max = "10s"
}

exec {
  command     = ["next", "-serve"]
  on_change   = "signal"
  splay       = "5s"
  inherit_env = ["LC_*", "PATH"]
  drop_env    = ["LC_ALL"]
  stdout      = "/var/log/next.out"
  stderr      = "/var/log/next.err"
}

watch {
  reload_signal   = "SIGUSR1"
  stop_signal     = "SIGQUIT"
  pid_file        = "/run/next.pid"
  exit_on_failure = "10m"
}

allow_env = ["DB_*"]

consul {
  name    = "by-jwt"
  address = "https://consul.example.com:8501"
  login "jwt" {
    mount    = "ci"
    role     = "deploy"
    jwt      = "a token"
    jwt_file = "ci.jwt"
  }
}

nomad {
  login "jwt" {
    mount    = "ci"
    role     = "deploy"
    jwt      = "a token"
    jwt_file = "ci.jwt"
  }
}

jobs "prod/*" {
  namespace      = "prod"
  region         = "eu"
  secrets        = "cluster"
  var_files      = ["prod.vars"]
  vars           = { count = 2 }
  sensitive_vars = ["dsn"]
  allow_exposed  = ["web.main"]
}

vault {
  name         = "wrapped"
  address      = "https://vault.example.com:8200"
  unwrap_token = true
  auth "approle" {
    secret_id_wrapping_path = "auth/approle/role/app/secret-id"
    remove_file             = true
  }
}

file "/etc/restricted.conf" {
  source         = "restricted.ctmpl"
  deny_functions = ["plugin"]
  sandbox        = "/srv"
  strict_keys    = true
  make_folders   = false
  backup_suffix  = ".bak"
  command_env    = { MODE = "reload" }
  inherit_env    = ["PATH", "L*"]
  drop_env       = ["LD_*"]
}

exec {
  signal_group = true
  keep_leases  = true

  env_template "A" {
    source          = "a.ctmpl"
    left_delimiter  = "[["
    right_delimiter = "]]"
    deny_functions  = ["plugin"]
    sandbox         = "/srv"
    strict_keys     = true
  }
  env_template "B" {
    content = "{{ 1 }}"
  }
}
