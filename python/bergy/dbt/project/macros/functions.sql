{# dbt's cross-database functions, where its defaults are not DuckDB's. #}

{% macro bergy__current_timestamp() -%}
  now()
{%- endmacro %}

{% macro bergy__snapshot_get_time() -%}
  (now() at time zone 'UTC')
{%- endmacro %}

{% macro bergy__snapshot_string_as_time(timestamp) -%}
  cast({{ adapter.quote_text(timestamp) }} as timestamp)
{%- endmacro %}

{% macro bergy__post_snapshot(staging_relation) %}
  {% do run_query('drop table ' ~ staging_relation) %}
{% endmacro %}

{% macro bergy__get_binding_char() %}
  {{ return('?') }}
{% endmacro %}

{# A FLOAT has only 32 bits. #}
{% macro bergy__type_float() %}
  {{ return('double') }}
{% endmacro %}

{% macro bergy__safe_cast(field, type) -%}
  try_cast({{ field }} as {{ type }})
{%- endmacro %}

{# This form can be a key of a hash join. #}
{% macro bergy__equals(expr1, expr2) -%}
  ({{ expr1 }} {{ 'is not distinct from' if adapter.behavior.enable_truthy_nulls_equals_macro.no_warn else '=' }} {{ expr2 }})
{%- endmacro %}

{% macro bergy__date(year, month, day) -%}
  make_date({{ year }}, {{ month }}, {{ day }})
{%- endmacro %}

{% macro bergy__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set start = from_date_or_timestamp | string | trim -%}
  ({{ 'timestamp ' if modules.re.fullmatch("'[^']*'", start) }}{{ start }} + interval ({{ interval }}) {{ datepart }})
{%- endmacro %}

{# It counts the boundaries that lie between. dbt's weeks start on Sunday, and DuckDB's on Monday. #}
{% macro bergy__datediff(first_date, second_date, datepart) -%}
  {%- set first, second = 'cast(' ~ first_date ~ ' as timestamp)', 'cast(' ~ second_date ~ ' as timestamp)' -%}
  {%- if datepart | lower == 'week' -%}
    (date_diff('day', date_trunc('week', {{ first }} + interval 1 day), date_trunc('week', {{ second }} + interval 1 day)) // 7)
  {%- else -%}
    date_diff('{{ datepart }}', {{ first }}, {{ second }})
  {%- endif -%}
{%- endmacro %}

{% macro bergy__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- if limit_num -%}
    array_to_string((list({{ measure }} {{ order_by_clause or '' }}) filter (where ({{ measure }}) is not null))[1:{{ limit_num }}], {{ delimiter_text }})
  {%- else -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
  {%- endif -%}
{%- endmacro %}
