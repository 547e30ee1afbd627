job "released" {
  group "app" {
    count = 0
    task "server" {
      driver = "raw_exec"
      config {
        command = "/bin/true"
        args    = [sensitive("released argument")]
      }
      env {
        DB_URL = "postgres://app:${sensitive("released secret")}@db/app"
      }
      template {
        destination = "secrets/key"
        data        = decrypt_file("encrypted/binary.age")
      }
    }
  }
}
