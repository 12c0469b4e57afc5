{# The statements that define tables and views. #}

{% macro bergy__create_table_as(temporary, relation, compiled_code, language='sql') -%}
  {{ bergy_sql_header() }}
  {%- if temporary %}
    create or replace temporary table {{ adapter.quote(relation.identifier) }} as
    {{ compiled_code }}
  {%- elif config.get('contract') and config.get('contract').enforced %}
    {{ get_assert_columns_equivalent(compiled_code) }}
    create or replace table {{ relation.render() }} {{ get_table_columns_and_constraints() }}
    {{- adapter.table_clauses(config) }} as
    {{ get_select_subquery(compiled_code) }}
  {%- else %}
    create or replace table {{ relation.render() }}{{ adapter.table_clauses(config) }} as
    {{ compiled_code }}
  {%- endif %}
{%- endmacro %}

{% macro bergy__create_view_as(relation, sql) -%}
  {%- if config.get('contract') and config.get('contract').enforced %}{{ get_assert_columns_equivalent(sql) }}{% endif %}
  {{ bergy_sql_header() }}
  create or replace view {{ relation.render() }}
  {#- A view's columns get their comments only when it is defined. #}
  {%- if config.persist_column_docs() and model.columns %} (
    {%- for name in get_columns_in_query(sql) %}
      {%- set text = bergy_description_of(name, model.columns) %}
      {{ adapter.quote(name) }}{{ ' comment ' ~ adapter.quote_text(text) if text }}{{ ',' if not loop.last }}
    {%- endfor %}
  )
  {%- endif %} as
  {{ sql }}
{%- endmacro %}

{% macro bergy_sql_header() -%}
  {%- if config.get('sql_header') %}{{ config.get('sql_header') }}
  ;{% endif -%}
{%- endmacro %}

{# With no schema, it is a temporary table of the session. #}
{% macro bergy__make_temp_relation(base_relation, suffix) %}
  {{ return(api.Relation.create(identifier=base_relation.identifier ~ suffix, type='table')) }}
{% endmacro %}

{% macro bergy__make_intermediate_relation(base_relation, suffix) %}
  {{ return(base_relation.incorporate(path={'identifier': base_relation.identifier ~ suffix})) }}
{% endmacro %}

{% macro bergy__rename_relation(from_relation, to_relation) -%}
  {% do run_query('alter ' ~ ('view ' if from_relation.is_view else 'table ') ~ from_relation.render()
                  ~ ' rename to ' ~ to_relation.render()) %}
{%- endmacro %}

{% macro bergy__get_columns_in_relation(relation) %}
  {{ return(adapter.get_columns_in_relation(relation)) }}
{% endmacro %}

{% macro bergy__alter_column_type(relation, column_name, new_column_type) -%}
  {% call statement('alter_column_type') %}
    alter table {{ relation.render() }} alter column {{ adapter.quote(column_name) }} type {{ new_column_type }}
    {{- adapter.conversion_clause(relation, column_name, new_column_type) }}
  {% endcall %}
{%- endmacro %}

{% macro bergy__alter_relation_add_remove_columns(relation, add_columns, remove_columns) %}
  {% for column in add_columns or [] %}
    {% do run_query('alter table ' ~ relation.render() ~ ' add column ' ~ column.quoted ~ ' ' ~ column.data_type) %}
  {% endfor %}
  {% for column in remove_columns or [] %}
    {% do run_query('alter table ' ~ relation.render() ~ ' drop column ' ~ column.quoted) %}
  {% endfor %}
{% endmacro %}

{% macro bergy__alter_relation_comment(relation, relation_comment) %}
  comment on {{ 'view' if relation.is_view else 'table' }} {{ relation.render() }} is {{ adapter.quote_text(relation_comment) }}
{% endmacro %}

{% macro bergy__alter_column_comment(relation, column_dict) %}
  {%- if column_dict and not relation.is_view %}
    begin;
    {%- for name, column in column_dict.items() %}
      comment on column {{ relation.render() }}.{{ adapter.quote(name) }} is {{ adapter.quote_text(column['description'] or '') }};
    {%- endfor %}
    commit
  {%- endif %}
{% endmacro %}

{% macro bergy_description_of(name, columns) %}
  {% for key, column in columns.items() if key | lower == name | lower %}
    {{ return(column['description']) }}
  {% endfor %}
  {{ return(none) }}
{% endmacro %}

{% macro bergy__apply_grants(relation, grant_config, should_revoke) %}
  {% if grant_config %}
    {% do exceptions.raise_compiler_error("bergy's SQL has no GRANT; give rights in the catalog's server instead") %}
  {% endif %}
{% endmacro %}
