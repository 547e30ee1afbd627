- id: inlay-secret-check
  name: Nothing that should be encrypted is plain
  description: Checks the files of a commit with `inlay secret check`. It needs inlay on PATH, and no key.
  entry: inlay secret check -staged -without-keys
  language: system
  pass_filenames: false
  always_run: true
