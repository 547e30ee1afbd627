#ENC[AES256_GCM,data:Pg4rZDIET1t8pQ==,iv:evV5xHmRMtYiNQ40JaHAv9cJ8MCbUjfmmbnxR1ZdAzs=,tag:INg947/uXn62/Uz3I9sbXQ==,type:comment]
password: ENC[AES256_GCM,data:Uyj+nUW9FzEA4TjkG01p,iv:GCk/DSITfSpZaqaQmQK2ChmHtD45GVCmx0k+7luLRYE=,tag:db+71eosA4pojn3TuhXPBQ==,type:str]
port: ENC[AES256_GCM,data:7/NnQA==,iv:1+Yk52DovUvjZCLQ+br/qKy0Q//LpZw+Dvw7gM1bXAA=,tag:M25tiTj7fVNmStCSRRlV5g==,type:int]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBobVp6Z2trc0Z0WW9oSVFL
        b01uU1NhdjQ5U1ZGYXFCcXF5RlZPZEVMOUZFClpERUlOeWpDdnQxVGtQRkkzVm1m
        NGdFUEZMMmtvSnJTUWhoMFp6ZWhaUTQKLS0tIGQwNmx6M3lTcHlHWi80THp5ZzND
        YWROUktrMHBEZ3h2M3doNllrZys5UXcKibx8dbgHZrV0yqLuNzG9SW9A1KLst1yz
        QPgaW9N8Nau4Ebhhoh4YNl/qvYSD/EIIJpuxJmZ0OfWgOHyQO96TDg==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1j47thmmzkqpz8h2xja3z5g5paj5v07ukr3vd0fqrp6zlraa5l4qq27qukt
  lastmodified: "2026-12-26T09:32:07Z"
  mac: ENC[AES256_GCM,data:j/6eT/dHpQV9j9iqKL1jULRjzcUvky+gsUH9AdydwE5GMYCjIejH/YGrVBvPJZ+TaTWWrMfn8gXlRcFYVGIGNHbexPyYRxD629F5k2B+OUIWm7CeBlFvyOKASc7vfzo0YdUJo873Wootw36+aBRLGZcwZIA/6+bt2iuYNRZmF0E=,iv:iEEhJTkzQxJRfOFuVLNLlqzvFW2usQWPs3U7lEbX+KU=,tag:Xyhko4NjwITIh6wNv5hBHQ==,type:str]
  pgp:
    - created_at: "2026-12-26T09:32:07Z"
      enc: |-
        -----BEGIN PGP MESSAGE-----

        hF4DUgqkG5pH8pkSAQdAUZrWubN7R97j2PO2vQEka+MMa6Eqi8zUiRt7C6tN/CUw
        g80l2DoJbRsXviQWgilG5L9Peeg1Hd3/FaIFMc6wIwJpN4aLh8tHYRNGgLxLdJWb
        0lEBE3tDHN3DVDX9QpUpVl9QZwqcIcMQhxO1zSXQx1Kc4HX7Vz0qjPZeU1LO6e7t
        60bVIbwU9cODcD/1nuRV/i28NG0z06PPjkVsx7Rh3I+Zb4k=
        =Qu2C
        -----END PGP MESSAGE-----
      fp: released@example.com
  unencrypted_suffix: _unencrypted
  version: 3.13.1
