variable "object" {
  type    = object({ a = number, b = list(string) })
  default = { a = 1, b = ["x"] }
}
variable "set" {
  type    = set(string)
  default = ["b", "a", "b"]
}
locals {
  m = { a = 1 }
}

job "shapes" {
  group "g" {
    task "t" {
      driver = "plugin"
      config {
        literal      = { a = 1 }
        listed       = [{ a = 1 }, { a = 2 }]
        named        = local.m
        merged       = merge(local.m, { b = { c = 2 } })
        enclosed     = ({ a = 1 })
        interpolated = "${local.m}"
        chosen       = true ? { a = 1 } : { a = 2 }
        built        = { for k, v in local.m : k => v + 1 }
        nested       = { a = { b = { c = [{ d = 1 }] } } }
        typed        = var.object
        set          = var.set
        empty_object = {}
        empty_named  = { for k in [] : k => k }
        empty_list   = []
        nothing      = null
        with_null    = { a = null, b = [null] }
        numbers      = [0, -1, 1.5, 1e3, 9007199254740993, 0.1 + 0.2]
        odd_keys     = { "a b" = 1, "$${k}" = 2, "for" = 3, "null" = 4, "1" = 5, "" = 6 }
        first_for    = { "for" = 1 }
        dashed-name  = "x"

        block {
          a     = 1
          inner = { b = 2 }
          other = local.m
        }
        block {}
        labelled "x" "y z" {
          a = 1
        }
        dynamic "passed" {
          for_each = ["a"]
          content {
            value = passed.value
          }
        }
      }
    }
  }
}
