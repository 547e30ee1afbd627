# The pipelines put the JWT of their run into CI_JWT. One token serves Vault and Nomad, so both accept its audience.
# The JWT names the branch. Bind the role `deploy`, and Nomad's right to submit jobs, to your default branch alone, and give
# other branches a Nomad policy that may only plan. Otherwise anyone who can open a pull request can deploy.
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
