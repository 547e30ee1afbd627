locals {
  secrets = jsondecode(decrypt_file("secrets.json.vault"))
}

job "web" {
  group "app" {
    count = 2

    task "server" {
      driver = "raw_exec"

      config {
        command = "/usr/local/bin/server"
      }

      env {
        DB_URL = "postgres://app:${local.secrets.db_password}@db/app"
        KERNEL = "${attr.kernel.name}"
      }
    }
  }
}
