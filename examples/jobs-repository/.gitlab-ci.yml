# The runner has inlay installed. NOMAD_ADDR and VAULT_ADDR are variables of the project.
default:
  id_tokens:
    CI_JWT:
      aud: deploy

plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - inlay job check -offline jobs
    - inlay job plan -no-read -markdown -detailed-exitcode jobs > plan.md || test $? = 2
  artifacts:
    when: always
    expose_as: plan
    paths: [plan.md]

deploy:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: nomad
  script:
    - inlay job run -parallel 4 jobs

rotate:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: nomad
  script:
    - inlay job run -stale -parallel 4 jobs
    - inlay job prune -all
