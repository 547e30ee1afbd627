variable "image" {
  type    = string
  default = "nginx:1.27"
}
variable "ports" {
  type    = map(number)
  default = { http = 80, admin = 8081 }
}
variables {
  replicas = 3
}

locals {
  name   = "shop-${local.tier}"
  tier   = "front"
  labels = { team = "web", tier = local.tier }
}

job "shop" {
  id          = local.name
  name        = upper(local.name)
  region      = "eu"
  namespace   = "apps"
  node_pool   = "default"
  datacenters = ["dc1", "dc-*"]
  priority    = 30 + 40
  all_at_once = false

  meta {
    owner    = "web"
    replicas = var.replicas
    public   = true
  }

  ui {
    description = "The **shop**"
    link {
      label = "Docs"
      url   = "https://example.com/?a=1&b=2"
    }
  }

  constraint {
    attribute = "${attr.kernel.name}"
    value     = "linux"
  }
  constraint {
    attribute = attr.cpu.arch
    regexp    = "^(amd|arm)64\\b"
  }
  constraint {
    distinct_hosts = true
  }
  affinity {
    attribute = "${meta["rack-id"]}"
    value     = "r1"
    weight    = -50
  }
  spread {
    attribute = "${node.datacenter}"
    target "dc1" {
      percent = 70
    }
  }

  update {
    max_parallel     = 2
    canary           = 1
    min_healthy_time = "${5 * 2}s"
    healthy_deadline = 300000000000
    auto_revert      = true
  }

  group "web" {
    count          = var.replicas
    shutdown_delay = "5s"

    network {
      mode = "bridge"
      dynamic "port" {
        for_each = var.ports
        labels   = [port.key]
        content {
          to = port.value
        }
      }
      port "metrics" {
        static = 9100
      }
      dns {
        servers = ["10.0.0.2"]
      }
    }

    restart {
      attempts = 2
      interval = "30m"
      mode     = "fail"
    }
    reschedule {
      unlimited      = true
      delay          = "10s"
      delay_function = "fibonacci"
    }
    migrate {
      health_check = "task_states"
    }
    disconnect {
      lost_after = "1h"
      replace    = false
    }
    ephemeral_disk {
      size   = 1024 / 2
      sticky = true
    }

    task "nginx" {
      driver       = "docker"
      user         = "nobody"
      kill_signal  = "SIGQUIT"
      kill_timeout = "20s"

      config {
        image   = var.image
        ports   = keys(var.ports)
        args    = ["--listen", ":${NOMAD_PORT_http}", "$${HOME}", "%%{literal}"]
        labels  = local.labels
        volumes = [for name in ["a", "b"] : "local/${name}:/etc/${name}"]

        logging {
          type = "fluentd"
          config {
            fluentd-address = "localhost:24224"
          }
        }
        mount {
          type   = "tmpfs"
          target = "/tmp"
          tmpfs_options {
            size = 100000
          }
        }
        mount {
          type   = "bind"
          source = "local/x"
          target = "/x"
        }
        sysctl = {
          "net.core.somaxconn" = "16384"
        }
      }

      env = {
        "spring.profile" = "prod"
        WORKERS          = 4
        DEBUG            = false
        NODE             = "${node.unique.name}"
      }

      resources {
        cpu        = 500
        memory     = 256
        memory_max = 512
        device "nvidia/gpu" {
          count = 1
          constraint {
            attribute = "${device.attr.memory}"
            operator  = ">="
            value     = "2 GiB"
          }
        }
      }
      logs {
        max_files = 3
      }
    }
  }
}
