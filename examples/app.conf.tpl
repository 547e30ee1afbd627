[database]
user     = app
password = ${jsondecode(decrypt_file("secrets.json.vault")).db_password}

[workers]
%{ for n in range(2) ~}
worker${n} = ${cidrhost("10.0.8.0/24", n + 10)}
%{ endfor ~}
