{# A table or a view is replaced under its own name. No reader sees it missing, and a table keeps its history. #}

{% macro bergy_run_hooks_before() %}
  {{ run_hooks(pre_hooks, inside_transaction=False) }}
  {{ run_hooks(pre_hooks, inside_transaction=True) }}
{% endmacro %}

{% macro bergy_finish(relation) %}
  {% do apply_grants(relation, config.get('grants'), should_revoke=False) %}
  {% do persist_docs(relation, model) %}
  {{ run_hooks(post_hooks, inside_transaction=True) }}
  {% do adapter.commit() %}
  {{ run_hooks(post_hooks, inside_transaction=False) }}
  {{ return({'relations': [relation]}) }}
{% endmacro %}

{# A table cannot replace a view, nor a view a table. The query is tried first, so that a typo drops nothing. #}
{% macro bergy_drop_other_kind(relation, query) %}
  {% set existing = load_cached_relation(relation) %}
  {% if existing is not none and existing.type != relation.type %}
    {% if query and not config.get('sql_header') %}{% do get_columns_in_query(query) %}{% endif %}
    {% do adapter.drop_relation(existing) %}
  {% endif %}
{% endmacro %}

{% materialization view, adapter='bergy' %}
  {% set relation = this.incorporate(type='view') %}
  {% do bergy_run_hooks_before() %}
  {% do bergy_drop_other_kind(relation, sql) %}
  {% call statement('main') %}{{ get_create_view_as_sql(relation, sql) }}{% endcall %}
  {{ return(bergy_finish(relation)) }}
{% endmaterialization %}

{% materialization table, adapter='bergy' %}
  {% set relation = this.incorporate(type='table') %}
  {% do bergy_run_hooks_before() %}
  {% do bergy_drop_other_kind(relation, sql) %}
  {% call statement('main') %}{{ get_create_table_as_sql(False, relation, sql) }}{% endcall %}
  {{ return(bergy_finish(relation)) }}
{% endmaterialization %}

{% materialization seed, adapter='bergy' %}
  {% set relation = this.incorporate(type='table') %}
  {% set existing = load_cached_relation(this) %}
  {% if existing is not none and existing.is_view %}
    {% do exceptions.raise_compiler_error('cannot seed ' ~ existing ~ ': it is a view') %}
  {% endif %}
  {% set rows = load_agate_table() %}
  {% do store_result('agate_table', response='OK', agate_table=rows) %}
  {% set columns = adapter.read_seed(rows, config.get('delimiter')) %}
  {% set definition %}
    create or replace table {{ relation.render() }} (
    {%- for column in columns %}
      {{ adapter.quote_seed_column(column.name, config.get('quote_columns')) }}
      {{- ' ' ~ (config.get('column_types') or {}).get(column.name, column.inferred_type) }}{{ ',' if not loop.last }}
    {%- endfor %}
    ){{ adapter.table_clauses(config) }}
  {% endset %}

  {% do bergy_run_hooks_before() %}
  {% do run_query('begin;' ~ definition) %}
  {% do adapter.insert_seed(relation, columns) %}
  {% do run_query('commit') %}
  {% set count = rows.rows | length %}
  {% call noop_statement('main', 'INSERT ' ~ count, 'INSERT', count) %}{{ definition }}{% endcall %}
  {{ return(bergy_finish(relation)) }}
{% endmaterialization %}

{% materialization incremental, adapter='bergy' %}
  {% set relation = this.incorporate(type='table') %}
  {% set existing = load_cached_relation(this) %}
  {% set strategy = config.get('incremental_strategy') or 'default' %}
  {% set strategy_macro = adapter.get_incremental_strategy_macro(context, strategy) %}
  {% do bergy_run_hooks_before() %}
  {% if existing is none or existing.is_view or should_full_refresh() %}
    {% do bergy_drop_other_kind(relation, sql) %}
    {% call statement('main') %}{{ get_create_table_as_sql(False, relation, sql) }}{% endcall %}
  {% else %}
    {% do bergy_add_increment(relation, strategy, strategy_macro) %}
  {% endif %}
  {{ return(bergy_finish(relation)) }}
{% endmaterialization %}
