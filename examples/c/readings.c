/* Ingests three readings through the ADBC driver, and queries those above a limit.
 *
 *     cc readings.c -I PREFIX/include -L PREFIX/lib -Wl,-rpath,PREFIX/lib -ladbc_driver_bergy -o readings
 *     ./readings WAREHOUSE
 */
#include <bergy/adbc.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static struct AdbcError error;

static void check(AdbcStatusCode status) {
  if (status == ADBC_STATUS_OK) return;
  fprintf(stderr, "error: %s\n", error.message);
  exit(1);
}

/* A batch with one column of longs. A library such as nanoarrow builds any other. */
struct Longs {
  struct ArrowSchema schema, column_schema, *column_schemas[1];
  struct ArrowArray array, column, *columns[1];
  const void *buffers[1], *column_buffers[2];
};

static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }
static void release_array(struct ArrowArray* array) { array->release = NULL; }

/* The batch and the values must last until the statement is released, or is bound again. */
static void bind_longs(struct AdbcStatement* statement, struct Longs* batch, const int64_t* values, int64_t count) {
  *batch = (struct Longs){
      .schema = {.format = "+s", .n_children = 1, .children = batch->column_schemas, .release = release_schema},
      .column_schema = {.format = "l", .name = "level", .release = release_schema},
      .column_schemas = {&batch->column_schema},
      .array = {.length = count, .n_buffers = 1, .buffers = batch->buffers, .n_children = 1,
                .children = batch->columns, .release = release_array},
      .column = {.length = count, .n_buffers = 2, .buffers = batch->column_buffers, .release = release_array},
      .columns = {&batch->column},
      .column_buffers = {NULL, values},
  };
  check(AdbcStatementBind(statement, &batch->array, &batch->schema, &error));
}

static void print_longs(struct ArrowArrayStream* rows) {
  for (;;) {
    struct ArrowArray batch;
    if (rows->get_next(rows, &batch) != 0) {
      fprintf(stderr, "error: %s\n", rows->get_last_error(rows));
      exit(1);
    }
    if (batch.release == NULL) break;
    const int64_t* values = (const int64_t*)batch.children[0]->buffers[1] + batch.children[0]->offset;
    for (int64_t i = 0; i < batch.length; ++i) printf("%" PRId64 "\n", values[i]);
    batch.release(&batch);
  }
  rows->release(rows);
}

int main(int argc, char** argv) {
  struct AdbcDatabase database = {0};
  check(AdbcDatabaseNew(&database, &error));
  check(AdbcDatabaseSetOption(&database, "warehouse", argc > 1 ? argv[1] : "warehouse", &error));
  check(AdbcDatabaseInit(&database, &error));
  struct AdbcConnection connection = {0};
  check(AdbcConnectionNew(&connection, &error));
  check(AdbcConnectionInit(&connection, &database, &error));
  struct AdbcStatement statement = {0};
  check(AdbcStatementNew(&connection, &statement, &error));

  const int64_t levels[] = {12, 980, 455};
  struct Longs readings;
  int64_t count = 0;
  check(AdbcStatementSetOption(&statement, ADBC_INGEST_OPTION_TARGET_TABLE, "readings", &error));
  check(AdbcStatementSetOption(&statement, ADBC_INGEST_OPTION_MODE, ADBC_INGEST_OPTION_MODE_CREATE_APPEND, &error));
  bind_longs(&statement, &readings, levels, 3);
  check(AdbcStatementExecuteQuery(&statement, NULL, &count, &error));
  printf("ingested %" PRId64 " rows\n", count);

  const int64_t limit = 100;
  struct Longs parameters;
  struct ArrowArrayStream rows;
  check(AdbcStatementSetSqlQuery(&statement, "SELECT level FROM readings WHERE level > ? ORDER BY level", &error));
  check(AdbcStatementPrepare(&statement, &error));
  bind_longs(&statement, &parameters, &limit, 1);
  check(AdbcStatementExecuteQuery(&statement, &rows, NULL, &error));
  print_longs(&rows);

  check(AdbcStatementRelease(&statement, &error));
  check(AdbcConnectionRelease(&connection, &error));
  check(AdbcDatabaseRelease(&database, &error));
  return 0;
}
