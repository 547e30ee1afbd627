# Runs `inlay watch` on every Nomad client, to apply that node's bundles. See docs/watch.md.
#
# It writes the host's own files, so it needs the raw_exec driver. Each host block is named as its Nomad node is.

variable "inlay" {
  default = "/usr/local/bin/inlay"
}

variable "folder" {
  description = "Holds signers, and consul-token with read on key_prefix \"inlay/bundles/HOST/\""
  default     = "/etc/inlay"
}

variable "identity" {
  default = "/etc/ssh/ssh_host_ed25519_key"
}

variable "consul" {
  default = "127.0.0.1:8500"
}

variable "root" {
  default = "/"
}

variable "state" {
  description = "Outside the allocation, so that the last serial is remembered"
  default     = "/var/lib/inlay"
}

job "inlay-watch" {
  type = "system"

  group "watch" {
    network {
      port "http" {}
    }

    service {
      name     = "inlay-watch"
      provider = "nomad"
      port     = "http"

      check {
        type     = "http"
        path     = "/health"
        interval = "10s"
        timeout  = "2s"
      }
    }

    task "watch" {
      driver       = "raw_exec"
      kill_timeout = "30s"

      env {
        CONSUL_HTTP_ADDR       = var.consul
        CONSUL_HTTP_TOKEN_FILE = "${var.folder}/consul-token"
      }

      config {
        command = var.inlay
        args = [
          "watch",
          "-bundle", "consul://inlay/bundles",
          "-host", "${node.unique.name}",
          "-identity", var.identity,
          "-signers", "${var.folder}/signers",
          "-root", var.root,
          "-state", var.state,
          "-listen", "${NOMAD_ADDR_http}",
          "-log-format", "json",
        ]
      }

      resources {
        cpu    = 50
        memory = 128
      }
    }
  }
}
