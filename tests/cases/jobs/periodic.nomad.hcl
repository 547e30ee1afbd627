job "backup" {
  type = "batch"
  periodic {
    crons            = ["*/15 * * * *", "@daily"]
    prohibit_overlap = true
    time_zone        = "Europe/Paris"
  }
  meta = { "a.b" = 1.5, c = null == null }

  dynamic "group" {
    for_each = { eu = ["a", "b"], us = ["c"], none = [] }
    labels   = ["dump-${group.key}"]
    content {
      count = length(group.value)
      dynamic "task" {
        for_each = group.value
        labels   = ["${group.key}-${task.value}"]
        content {
          driver = "exec"
          config {
            command = "dump"
            args    = [group.key, task.value, task.key]
            extra   = { region = group.key }
          }
          dynamic "env" {
            for_each = task.key == 0 ? [1] : []
            content {
              FIRST = task.value
            }
          }
          meta {
            shard = task.key
          }
        }
      }
    }
  }
}
