# inlay refuses this job.
job "leaky" {
  meta {
    token = jsondecode(decrypt_file("secrets.json.vault")).api_token
  }
}
