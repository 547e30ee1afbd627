variable "workers" { type = number }

job "mailer" {
  group "app" {
    count = var.workers

    update {
      min_healthy_time = "1s"
    }

    task "worker" {
      driver = "raw_exec"

      config {
        command = "/bin/sleep"
        args    = ["3600"]
      }

      template {
        destination = "secrets/smtp.conf"
        data        = "password ${vault("secret/shop/smtp", "password")}\n"
      }
    }
  }
}
