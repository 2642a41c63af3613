# SQLMesh's settings. `caseness run` uses them too, with its own workspace and database.
variables:
  workspace: examples/clinic
  # SQLMesh caches parsed models until a variable changes, and would miss a change to caseness.yaml.
  load_id: "{{ range(1000000000) | random }}"

gateways:
  local:
    connection:
      type: duckdb
      database: warehouse.duckdb
      register_comments: false
      connector_config: &offline
        autoinstall_known_extensions: "false"
        autoload_known_extensions: "false"
        enable_progress_bar: "false"
        # No row is ever deleted, so a vacuum would only compress new tables a second time.
        max_vacuum_tasks: "0"
    test_connection:
      type: duckdb
      connector_config: *offline
default_gateway: local

disable_anonymized_analytics: true
infer_python_dependencies: false

model_defaults:
  dialect: duckdb
  # Each model's `end` is this day too. With one fixed interval only a plan rebuilds it, never the clock,
  # so a failed audit changes nothing.
  start: "2020-01-01"
  # The optimiser resolves some column aliases differently from DuckDB, which changes results.
  optimize_query: false

run:
  environment_check_max_wait: 30
  environment_check_interval: 5

# Replaced tables hold patient rows. `caseness run` drops them at once.
snapshot_ttl: in 1 hour
