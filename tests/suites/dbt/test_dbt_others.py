"""Of the other groups, what reaches a macro or a method of the adapter's own."""

from dbt.tests.adapter.dbt_show import test_dbt_show
from dbt.tests.adapter.empty import test_empty
from dbt.tests.adapter.persist_docs import test_persist_docs
from dbt.tests.adapter.store_test_failures_tests import basic
from dbt.tests.adapter.unit_testing import test_case_insensitivity, test_invalid_input
from dbt.tests.adapter.utils import (
    test_array_concat,
    test_date,
    test_date_spine,
    test_dateadd,
    test_datediff,
    test_equals,
    test_last_day,
    test_listagg,
    test_safe_cast,
    test_split_part,
    test_validate_sql,
)


class TestDateAdd(test_dateadd.BaseDateAdd):
    pass


class TestDateDiff(test_datediff.BaseDateDiff):
    pass


class TestListagg(test_listagg.BaseListagg):
    pass


class TestSafeCast(test_safe_cast.BaseSafeCast):
    pass


class TestDate(test_date.BaseDate):
    pass


class TestEquals(test_equals.BaseEquals):
    pass


class TestLastDay(test_last_day.BaseLastDay):
    pass


class TestDateSpine(test_date_spine.BaseDateSpine):
    pass


class TestSplitPart(test_split_part.BaseSplitPart):
    pass


class TestArrayConcat(test_array_concat.BaseArrayConcat):
    pass


class TestValidateSqlMethod(test_validate_sql.BaseValidateSqlMethod):
    pass


class TestPersistDocs(test_persist_docs.BasePersistDocs):
    pass


class TestUnitTestCaseInsensivity(test_case_insensitivity.BaseUnitTestCaseInsensivity):
    pass


class TestUnitTestInvalidInput(test_invalid_input.BaseUnitTestInvalidInput):
    pass


class TestEmpty(test_empty.BaseTestEmpty):
    pass


class TestStoreTestFailuresAsInteractions(basic.StoreTestFailuresAsInteractions):
    pass


class TestShowSqlHeader(test_dbt_show.BaseShowSqlHeader):
    pass
