# Both need secondlook on PATH.
- id: secondlook
  name: secondlook
  description: Review the staged changes with the checks and a model
  entry: secondlook review --staged
  args: [--fail-on, critical]
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"

- id: secondlook-checks
  name: secondlook checks
  description: Review the staged changes with the checks that need no model
  entry: secondlook review --staged --no-model
  args: [--fail-on, critical]
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
