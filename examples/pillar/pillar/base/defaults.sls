foo:
  listen: 127.0.0.1:8080
  db: {host: localhost, user: foo, password: foo}
