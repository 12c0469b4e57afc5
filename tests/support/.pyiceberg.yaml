# Stands in for the user's configuration while tests run.
default-catalog: default
