locals {
  upstreams = [{ name = "db", port = 5432 }, { name = "cache", port = 6379 }]
}

job "mesh" {
  group "api" {
    network {
      mode = "bridge"
      port "http" {}
    }
    consul {}

    service {
      name        = "${JOB}-api"
      port        = "http"
      tags        = concat(["v1"], formatlist("traefik.%s", ["enable=true", "rule=Host(`api.example.com`)"]))
      canary_tags = []
      meta {
        metrics_port = "${NOMAD_HOST_PORT_http}"
      }
      tagged_addresses {
        public = "1.2.3.4"
      }

      check {
        type     = "http"
        path     = "/health?deep=1"
        interval = "10s"
        timeout  = "2s"
        header {
          Accept = ["text/plain", "application/json"]
        }
        check_restart {
          limit = 3
          grace = "1m30s"
        }
      }

      connect {
        sidecar_service {
          proxy {
            dynamic "upstreams" {
              for_each = local.upstreams
              iterator = it
              content {
                destination_name = it.value.name
                local_bind_port  = it.value.port + it.key
                config {
                  connect_timeout_ms = 500 * (it.key + 1)
                  limits             = { max_connections = 10 }
                }
              }
            }
            config {
              protocol = "http"
            }
            expose {
              path {
                path          = "/metrics"
                listener_port = "http"
              }
            }
          }
        }
        sidecar_task {
          env {
            LEVEL = "debug"
          }
          config {
            args = ["-c", "${NOMAD_SECRETS_DIR}/envoy_bootstrap.json"]
          }
        }
      }
    }

    task "api" {
      driver = "exec"
      leader = true
      config {
        command = "api"
      }
      service {
        provider = "nomad"
        name     = "api-admin"
      }
      identity {
        env = true
      }
      identity {
        name = "aws"
        aud  = ["sts"]
        ttl  = "1h"
      }
      action "flush" {
        command = "/bin/sh"
        args    = ["-c", "echo $$ $HOME"]
      }
    }
  }

  group "gateway" {
    service {
      name = "ingress"
      connect {
        gateway {
          proxy {
            envoy_gateway_bind_addresses "all" {
              address = "0.0.0.0"
              port    = 8080
            }
          }
          ingress {
            listener {
              port     = 8080
              protocol = "tcp"
              service {
                name = "api"
              }
            }
          }
        }
      }
    }
  }
}
