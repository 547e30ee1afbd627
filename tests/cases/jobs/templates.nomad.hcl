locals {
  peers = { b = "10.0.0.2", a = "10.0.0.1" }
}

job "templates" {
  task "alone" {
    driver = "raw_exec"
    config {
      command = "local/run.sh"
    }

    template {
      destination = "local/run.sh"
      perms       = "755"
      data        = <<-EOT
        #!/bin/sh
          echo "$${LOG_TOKEN:-''}" $$ 100% \n \
        	{{ range service "db" }}{{ .Address }}{{ end }}
        %{for name, address in local.peers~}
        peer ${name} ${address}
        %{endfor~}
        port ${NOMAD_PORT_http}
      EOT
    }
    template {
      destination     = "secrets/app.env"
      env             = true
      left_delimiter  = "[["
      right_delimiter = "]]"
      change_mode     = "script"
      splay           = "1s"
      data            = <<DATA
A=[[ key "a" | toJSON ]]
EOT
B=é ☃ 😀
DATA
      change_script {
        command = "/bin/reload"
      }
      wait {
        min = "2s"
      }
    }
    template {
      destination = "local/config.json"
      once        = true
      data        = jsonencode({ peers = local.peers, html = "<a>", ratio = 1 / 4 })
    }
    template {
      destination = "local/config.yml"
      data        = "${yamlencode(local.peers)}\r\n\u0001\t"
    }
    template {
      destination = "local/b"
      source      = "local/b.tpl"
    }
  }
}
