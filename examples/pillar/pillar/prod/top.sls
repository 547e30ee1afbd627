prod:
  'web*':
    - foo
  web1:
    - /ssh/ssh_host_rsa_key.gpg
