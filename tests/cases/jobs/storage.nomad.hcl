job "storage" {
  type = "system"

  vault {
    role = "storage"
  }
  secret "keys" {
    provider = "vault"
    path     = "secret/data/keys"
    config {
      engine = "kv_v2"
    }
  }

  group "node" {
    volume "data" {
      type            = "csi"
      source          = "data"
      access_mode     = "single-node-writer"
      attachment_mode = "file-system"
      mount_options {
        mount_flags = ["noatime"]
      }
    }
    volume "certs" {
      type      = "host"
      source    = "certs"
      read_only = true
    }

    task "prepare" {
      driver = "exec"
      lifecycle {
        hook    = "prestart"
        sidecar = false
      }
      config {
        command = "true"
      }
      artifact {
        source      = "https://example.com/${attr.cpu.arch}/tool.tgz"
        destination = "local/"
        options {
          checksum = "sha256:${sha256("tool")}"
        }
        headers {
          X-Token = "${secret.keys.token}"
        }
      }
    }

    task "plugin" {
      driver = "docker"
      config {
        image      = "csi:1"
        privileged = true
      }
      csi_plugin {
        id        = "disks"
        type      = "node"
        mount_dir = "/csi"
      }
      dynamic "volume_mount" {
        for_each = ["data", "certs"]
        content {
          volume      = volume_mount.value
          destination = "/mnt/${volume_mount.value}"
        }
      }
    }
  }
}
