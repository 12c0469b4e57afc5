# Stands in for the user's configuration while tests run.
legacy-current-snapshot-id: false
