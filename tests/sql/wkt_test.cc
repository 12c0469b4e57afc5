#include "base/formatted.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using WellKnownText = SqlTest;

TEST_F(WellKnownText, ComesBackWhole) {
  for (const char* text :
       {"POINT (1e+100 1e-100)", "POINT ZM (1e+21 1e+210 -0.0001 10000000000)", "POINT EMPTY",
        "LINESTRING M (1 2 3, 4.5 6 7)", "POLYGON ((0 0, 1 0, 0 1, 0 0), EMPTY)",
        "MULTIPOINT Z (1 2 3, EMPTY)", "MULTILINESTRING ((1 2, 3 4), EMPTY)",
        "MULTIPOLYGON (((0 0, 1 0, 0 1, 0 0)), EMPTY)",
        "GEOMETRYCOLLECTION (MULTIPOINT (1 2), POINT (3 4), GEOMETRYCOLLECTION EMPTY)"}) {
    for (const char* cast : {"GEOMETRY", "GEOGRAPHY", "GEOMETRY('OGC:CRS84')", "VARIANT::GEOMETRY"}) {
      EXPECT_EQ(row(formatted("SELECT g, g::VARCHAR, st_astext(g) FROM (SELECT '{}'::{} AS g)", text, cast)),
                formatted("{0}|{0}|{0}", text));
    }
  }
  EXPECT_EQ(row("SELECT ' multipoint((1 2),(.5 4.)) '::GEOMETRY, hex(st_aswkb('POINT(1 2)'::GEOMETRY))"),
            "MULTIPOINT (1 2, 0.5 4)|0101000000000000000000F03F0000000000000040");
}

TEST_F(WellKnownText, IsRefusedUnlessAllOfItIsOneShape) {
  run("CREATE TABLE t (m GEOMETRY, g GEOGRAPHY('OGC:CRS84', karney)) TBLPROPERTIES ('format-version' = '3')");
  for (const char* text :
       {"POINT(1 2), POINT(3 4)", "POINT(1.5.5)", "POINT(1-2)", "POINT(1 2 3)", "POINT(1e999 0)",
        "MULTIPOINT(1 2 3 4)", "MULTIPOINT(1 2", "POINT EMPTY x", "LINESTRING()", ""}) {
    for (const char* statement : {"INSERT INTO t (m) VALUES ('{}')", "INSERT INTO t (g) VALUES ('{}')",
                                  "INSERT INTO t (m) VALUES ('{}'::VARIANT)", "SELECT '{}'::GEOMETRY",
                                  "SELECT to_json('{}')::GEOMETRY"})
      EXPECT_ERROR(run(std::vformat(statement, std::make_format_args(text))), InvalidInputError,
                   "not a shape");
    EXPECT_EQ(row(formatted("SELECT TRY_CAST('{}' AS GEOMETRY)", text)), "NULL");
  }
  EXPECT_EQ(row("SELECT count(*) FROM t"), "0");
}

}  // namespace
}  // namespace bergy::test
