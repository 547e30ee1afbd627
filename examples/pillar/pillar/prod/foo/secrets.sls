#!yaml|gpg
foo:
  db:
    password: |
      -----BEGIN PGP MESSAGE-----

      hF4DT1sYrDXN7ioSAQdASG+ZAZCwmB9td7fkQPsyeu6p7nLZrqv0eZG+5Oq8k2ww
      wbMzJsZhTzv7jdp8FsbtALHs6i20N0XzWkbWiKPm+mdGMN/6YSU29j08fEePVf8B
      0kgBepKuS5VvNmkz7ox6aiWCzb1B6idw/rap+L4BoZx9HKrl/bQrlrv7fQLbdPzD
      3ILBd+f8ju41FmdkS0HzlypBWX2ic5KaJNM=
      =jHIc
      -----END PGP MESSAGE-----
