version: 1
vault:
  secret/web: {password: stand-in}
consul_key:
  "*": "3"
