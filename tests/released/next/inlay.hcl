vault {
  name     = "next"
  address  = "https://vault.example.com:8200"
  cert_pem = "a certificate"
  key_pem  = "its key"
}

consul {
  name        = "next"
  address     = "https://consul.example.com:8501"
  partition   = "team"
  partial     = true
  secret_keys = ["*/dsn"]
}

file "/etc/next.conf" {
  content         = "[[ 1 ]]"
  pipe            = "consul-template"
  left_delimiter  = "[["
  right_delimiter = "]]"
}
