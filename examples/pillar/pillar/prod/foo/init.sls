include:
  - .secrets

foo:
  listen: {{ grains['id'] }}.example.com:443
  db:
    host: db.example.com
    user: foo
