# The pipelines put the JWT of their run into CI_JWT. One token serves Vault and Nomad, so both accept its audience.
vault {
  auth "jwt" {
    role = "deploy"
    jwt  = env("CI_JWT")
  }
}

nomad {
  login "jwt" {
    mount = "ci"
    jwt   = env("CI_JWT")
  }
}

jobs "jobs" {
  var_files = ["production.vars.hcl"]
}
