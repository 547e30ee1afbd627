job "encode" {
  type = "batch"
  parameterized {
    payload       = "required"
    meta_required = ["input"]
    meta_optional = sort(["z", "a"])
  }

  group "g" {
    count = null
    scaling {
      min = 0
      max = 10
      policy {
        cooldown = "1m"
        limits   = { low = 1 }
        computed = merge({ a = 1 }, { b = 2 })
        check "queue" {
          query = "sum(depth{job=\"${NOMAD_JOB_NAME}\"})"
          strategy "target-value" {
            target = 0.75
          }
        }
      }
    }
    task "t" {
      driver = "exec"
      config {
        command = "ffmpeg"
        args    = ["-i", "${NOMAD_META_input}", NOMAD_META_a, upper(NOMAD_META_z)]
      }
      dispatch_payload {
        file = "in.json"
      }
      env {}
    }
  }
}
