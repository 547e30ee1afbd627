variable "database_host" { type = string }

job "shop" {
  group "app" {
    update {
      min_healthy_time = "1s"
    }

    task "server" {
      driver = "raw_exec"

      config {
        command = "/bin/sleep"
        args    = ["3600"]
      }

      env {
        DB_URL = "postgres://shop:${vault("secret/shop/db", "password")}@${var.database_host}/shop"
      }
    }
  }
}
