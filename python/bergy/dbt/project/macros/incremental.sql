{# Adds a run's rows to an incremental model's table, in one commit. #}

{% macro bergy_add_increment(relation, strategy, strategy_macro) %}
  {% set on_schema_change = incremental_validate_on_schema_change(config.get('on_schema_change'), default='ignore') %}
  {# These need one statement, whose rows stream from the query into the table. #}
  {% set is_direct = on_schema_change == 'ignore'
       and strategy in ['default', 'append', 'merge', 'insert_overwrite', 'microbatch'] %}
  {% do adapter.update_table_properties(relation, config.get('table_properties')) %}
  {% if strategy == 'insert_overwrite' %}
    {% do adapter.require_partitioning(relation, config.get('partition_by')) %}
    {# A dynamic overwrite with no rows replaces nothing, even in a table without partitions. #}
    {% do run_query('set spark.sql.sources.partitionOverwriteMode = ' ~ ('dynamic' if config.get('partition_by') else 'static')) %}
  {% endif %}

  {% if is_direct %}
    {% if config.get('sql_header') %}{% do run_query(config.get('sql_header')) %}{% endif %}
    {% set source = '(\n' ~ sql ~ '\n)' %}
    {% set columns = none %}
  {% else %}
    {% set source = make_temp_relation(relation) %}
    {% do run_query('begin') %}
    {% do run_query(get_create_table_as_sql(True, source, sql)) %}
    {% set columns = process_schema_changes(on_schema_change, source, relation) %}
  {% endif %}
  {% if config.get('contract') and config.get('contract').enforced %}{% do get_assert_columns_equivalent(sql) %}{% endif %}
  {% call statement('main') %}
    {{ strategy_macro({
         'target_relation': relation,
         'temp_relation': source,
         'unique_key': config.get('unique_key'),
         'dest_columns': columns or adapter.get_columns_in_relation(relation),
         'incremental_predicates': config.get('predicates') or config.get('incremental_predicates'),
       }) }}
  {% endcall %}
  {% if not is_direct %}
    {% do run_query('drop table ' ~ source ~ '; commit') %}
  {% endif %}
  {% if strategy == 'insert_overwrite' %}{% do run_query('reset spark.sql.sources.partitionOverwriteMode') %}{% endif %}
{% endmacro %}

{# dbt would give each column the type of this run's rows, however little that holds. #}
{% macro bergy__check_for_schema_changes(source_relation, target_relation) %}
  {% set changes = default__check_for_schema_changes(source_relation, target_relation) %}
  {% if changes['new_target_types'] and config.get('on_schema_change') == 'sync_all_columns' %}
    {% do changes.update({'new_target_types': adapter.type_changes(source_relation, target_relation)}) %}
  {% endif %}
  {{ return(changes) }}
{% endmacro %}

{% macro bergy_insert(start, arg_dict, replaced=none) %}
  {%- set names = arg_dict['dest_columns'] | map(attribute='quoted') | join(', ') -%}
  {{ start }} {{ arg_dict['target_relation'].render() }} ({{ names }})
  {%- if replaced %} replace where {{ replaced }}{% endif %}
  select {{ names }} from {{ arg_dict['temp_relation'] }}
{% endmacro %}

{% macro bergy__get_incremental_default_sql(arg_dict) %}
  {{ return(get_incremental_merge_sql(arg_dict)) }}
{% endmacro %}

{% macro bergy__get_incremental_append_sql(arg_dict) %}
  {{ return(bergy_insert('insert into', arg_dict)) }}
{% endmacro %}

{% macro bergy__get_incremental_insert_overwrite_sql(arg_dict) %}
  {{ return(bergy_insert('insert overwrite', arg_dict)) }}
{% endmacro %}

{% macro bergy__get_incremental_microbatch_sql(arg_dict) %}
  {% if not model.batch %}
    {% do exceptions.raise_compiler_error('the microbatch strategy needs to be run in batches') %}
  {% endif %}
  {% set window -%}
    {{ config.get('event_time') }} >= '{{ model.batch.event_time_start }}'
    and {{ config.get('event_time') }} < '{{ model.batch.event_time_end }}'
  {%- endset %}
  {{ return(bergy_insert('insert into', arg_dict, window)) }}
{% endmacro %}

{% macro bergy__get_incremental_merge_sql(arg_dict) %}
  {%- set key = arg_dict['unique_key'] -%}
  {%- if not key %}{{ return(get_incremental_append_sql(arg_dict)) }}{% endif -%}
  {%- set names = arg_dict['dest_columns'] | map(attribute='quoted') | list -%}
  {%- set updated = get_merge_update_columns(
        config.get('merge_update_columns'), config.get('merge_exclude_columns'), arg_dict['dest_columns']) -%}
  merge into {{ arg_dict['target_relation'].render() }} as DBT_INTERNAL_DEST
  using {{ arg_dict['temp_relation'] }} as DBT_INTERNAL_SOURCE
  on {% for column in ([key] if key is string else key) %}
    {{- ' and ' if not loop.first }}{{ equals('DBT_INTERNAL_SOURCE.' ~ column, 'DBT_INTERNAL_DEST.' ~ column) }}
  {%- endfor %}
  {%- for predicate in arg_dict['incremental_predicates'] or [] %} and ({{ predicate }}){% endfor %}
  when matched then update set
    {% for name in updated %}{{ name }} = DBT_INTERNAL_SOURCE.{{ name }}{{ ', ' if not loop.last }}{% endfor %}
  when not matched then insert ({{ names | join(', ') }})
    values ({% for name in names %}DBT_INTERNAL_SOURCE.{{ name }}{{ ', ' if not loop.last }}{% endfor %})
{% endmacro %}
