# What `dbt init` asks.
fixed:
  type: bergy
prompts:
  warehouse:
    hint: the folder of the catalog and its tables
    default: warehouse
  schema:
    hint: the namespace for models
    default: analytics
  threads:
    hint: models to build at once
    type: int
    default: 4
