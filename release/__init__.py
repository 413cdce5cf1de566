"""What `make release-check` holds a release to, and what keeps its generated files current."""
