"""What the suite may ask of bergy beyond its defaults, and which of those it may not, with the reason for each."""

from sqlalchemy.testing import exclusions
from sqlalchemy.testing.requirements import SuiteRequirements

SUPPORTED = """
    aggregate_order_by array_type autocommit boolean_col_expressions comment_reflection comment_reflection_full_unicode
    create_or_replace_view create_table_as create_temp_table_as ctes ctes_with_update_delete ctes_with_values
    date_historic datetime_historic datetime_literals datetime_timezone datetime_timezone_historic
    default_schema_name_switch delete_from except_ fetch_first fetch_no_order_by float_or_double_precision_behaves_generically has_temp_table infinity_floats intersect
    isolation_level mod_operator_as_percent_sign nullsordering nvarchar_types order_by_label_with_expression percent_schema_names
    precision_numerics_enotation_small precision_numerics_many_significant_digits
    precision_numerics_retains_significant_digits regexp_match regexp_replace schema_create_delete
    skip_autocommit_rollback supports_bitwise_and supports_bitwise_not supports_bitwise_or supports_bitwise_shift
    supports_bitwise_xor table_ddl_if_exists table_value_constructor temporary_views
    timestamp_microseconds tuple_in unicode_ddl update_from uuid_data_type views window_functions
    fetch_expression json_type order_by_collation reflect_table_options server_defaults temp_table_comment_reflection
    temp_table_names temp_table_reflection
"""

# Beyond these, the suite itself skips what needs RETURNING, sequences or server-side cursors, which the dialect denies.
UNSUPPORTED = {
    "Iceberg has no foreign keys": """
        foreign_keys foreign_key_constraint_reflection self_referential_foreign_keys cross_schema_fk_reflection
        foreign_key_constraint_name_reflection repeated_column_foreign_keys repeated_remote_col_foreign_keys
        foreign_key_constraint_option_reflection_ondelete foreign_key_constraint_option_reflection_onupdate
        fk_constraint_option_reflection_ondelete_restrict fk_constraint_option_reflection_ondelete_noaction
        fk_constraint_option_reflection_onupdate_restrict""",
    "Iceberg has no indexes": """
        index_reflection indexes_with_ascdesc reflect_indexes_with_ascdesc index_ddl_if_exists indexes_with_expressions
        index_reflects_included_columns indexes_check_column_order reflect_indexes_with_expressions
        temp_table_reflect_indexes""",
    "Iceberg enforces no key": "unique_constraint_reflection duplicate_key_raises_integrity_error",
    "Iceberg has no CHECK": "check_constraint_reflection inline_check_constraint_reflection",
    "identifier fields have no name or comment": "reflects_pk_names constraint_comment_reflection",
    "Iceberg generates no keys": """
        autoincrement_insert autoincrement_without_sequence implements_get_lastrowid dbapi_lastrowid identity_columns
        identity_columns_standard""",
    "Iceberg has no computed columns": """
        computed_columns computed_columns_stored computed_columns_virtual computed_columns_reflect_persisted""",
    "Iceberg has no interval, and no time of day with a zone": "datetime_interval time_timezone",
    "Iceberg has no collations": "column_collation_reflection",
    "Iceberg has no materialized views": "materialized_views materialized_views_reflect_pk",
    "a table needs a column": "reflect_tables_no_columns",
    "Iceberg stores a default's value, and not its expression": "expression_server_defaults",
    "JSON reaches its deserializer as text": "json_deserializer_binary",
    "the dialect writes no DISTINCT ON": "supports_distinct_on",
    "DuckDB's FETCH has neither PERCENT nor WITH TIES": "fetch_percent fetch_ties fetch_offset_with_options",
    "its tests expect an order of rows, but have no ORDER BY": "window_range window_range_numeric window_range_non_numeric",
}

# Tests that no requirement covers, by a pattern of their names.
SKIPPED = {
    "test_string_length_reflection|test_reflect_table_temp_table": "Iceberg's text has no length",
    "test_insert_from_select_autoinc": "Iceberg generates no keys",
    r"test_long_convention_name\[ix": "Iceberg has no indexes",
    r"test_server_defaults\[DateTime": "Iceberg stores a default's value, and not its expression",
    "test_view_dependencies_with_metadata": "a view cannot be dropped while changes of rows are uncommitted",
}


class Requirements(SuiteRequirements):
    def get_order_by_collation(self, config):
        return "nocase"

    def get_isolation_levels(self, config):
        return {"default": "READ COMMITTED", "supported": ["READ COMMITTED", "REPEATABLE READ", "AUTOCOMMIT"]}


for name in SUPPORTED.split():
    setattr(Requirements, name, property(lambda _: exclusions.open()))
for reason, names in UNSUPPORTED.items():
    for name in names.split():
        setattr(Requirements, name, property(lambda _, reason=reason: exclusions.closed(reason)))
