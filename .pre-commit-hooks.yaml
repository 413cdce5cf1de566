- id: payne-guard
  name: Payne guard
  description: Refuse new SQL that reads a gated dataset, or removes one whose gate is not open.
  entry: payne guard --since HEAD --tracked
  args: [.]
  language: python
  # A deleted dbt model is not among the files that pre-commit passes.
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
