job "web" {
  group "app" {
    count = consul_key("web/count")

    task "server" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "printenv DB_URL; exec sleep 600"]
      }

      env {
        DB_URL = "postgres://app:${vault("secret/web", "password")}@db/app"
      }
    }

    update {
      min_healthy_time = "1s"
    }
  }
}
