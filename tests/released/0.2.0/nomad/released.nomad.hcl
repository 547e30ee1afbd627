job "released-2" {
  group "app" {
    count = 0
    task "server" {
      driver = "raw_exec"
      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"$DB_URL\" | cat - secrets/key > $NOMAD_ALLOC_DIR/seen; exec sleep 600"]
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
