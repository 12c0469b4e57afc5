import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Iceberg's Java library for java.py. Arguments and results that are not names are JSON. */
public final class JavaPeer {
  private static final ObjectMapper JSON = new ObjectMapper();
  private final Catalog catalog;

  public JavaPeer(String warehouse) {
    var settings = Map.of("type", "jdbc", "uri", "jdbc:sqlite:" + warehouse + "/catalog.db", "warehouse", warehouse);
    catalog = CatalogUtil.buildIcebergCatalog("default", settings, new Configuration());
  }

  public Table load(String name) {
    return catalog.loadTable(TableIdentifier.parse(name));
  }

  @SuppressWarnings("unchecked")
  public void create(String name, String schemaJson, String terms, String properties) throws IOException {
    Schema schema = SchemaParser.fromJson(schemaJson);
    List<Map<String, Object>> fields = new ArrayList<>();
    for (String[] term : JSON.readValue(terms, String[][].class)) {
      String fieldName = term[0].equals("identity") ? term[1] : term[1] + "_" + term[0].replaceAll("\\W", "");
      fields.add(Map.of("name", fieldName, "transform", term[0], "source-id", schema.findField(term[1]).fieldId()));
    }
    var spec = PartitionSpecParser.fromJson(schema, JSON.writeValueAsString(Map.of("spec-id", 0, "fields", fields)));
    catalog.createTable(TableIdentifier.parse(name), schema, spec, JSON.readValue(properties, Map.class));
  }

  public void addColumn(String name, String parent, String column, String typeName, String value) throws IOException {
    Type type = Types.fromTypeName(typeName);
    load(name).updateSchema().addColumn(parent, column, type, JavaValues.literal(type, plain(value))).commit();
  }

  public void setDefault(String name, String column, String value) throws IOException {
    Table table = load(name);
    var literal = JavaValues.literal(table.schema().findType(column), plain(value));
    table.updateSchema().updateColumnDefault(column, literal).commit();
  }

  public void change(String name, String added, String deleted, String keys) throws IOException {
    Table table = load(name);
    List<DataFile> data = writeData(table, added);
    List<DeleteFile> deletes = writeEqualityDeletes(table, deleted, JSON.readValue(keys, String[].class));
    if (deletes.isEmpty()) {
      var append = table.newAppend();
      data.forEach(append::appendFile);
      append.commit();
      return;
    }
    RowDelta delta = table.newRowDelta();
    data.forEach(delta::addRows);
    deletes.forEach(delta::addDeletes);
    delta.commit();
  }

  /** At the current snapshot if `snapshotId` is empty. */
  public String read(String name, String snapshotId) throws IOException {
    Table table = load(name);
    var scan = IcebergGenerics.read(table);
    Schema schema = table.schema();
    if (!snapshotId.isEmpty()) {
      schema = table.schemas().get(table.snapshot(Long.parseLong(snapshotId)).schemaId());
      scan = scan.useSnapshot(Long.parseLong(snapshotId));
    }
    List<Object> rows = new ArrayList<>();
    try (var records = scan.build()) {
      for (Record record : records) {
        // Records also hold the columns that were read only to apply equality deletes.
        Map<String, Object> row = new LinkedHashMap<>();
        schema.columns().forEach(field -> row.put(field.name(), JavaValues.toPlain(record.getField(field.name()))));
        rows.add(row);
      }
    }
    return JSON.writeValueAsString(rows);
  }

  public String idsWhere(String name, String column, String operator, String value) throws IOException {
    Table table = load(name);
    List<Object> ids = new ArrayList<>();
    var filter = filter(table.schema().findType(column), column, operator, plain(value));
    try (var records = IcebergGenerics.read(table).select("id", column).where(filter).build()) {
      records.forEach(record -> ids.add(record.getField("id")));
    }
    return JSON.writeValueAsString(ids);
  }

  public String dataFiles(String name) throws IOException {
    List<String> files = new ArrayList<>();
    try (var tasks = load(name).newScan().includeColumnStats().planFiles()) {
      for (FileScanTask task : tasks) files.add(ContentFileParser.toJson(task.file(), task.spec()));
    }
    return files.toString();
  }

  private static Expression filter(Type type, String column, String operator, Object value) {
    if (operator.equals("IS NULL")) return Expressions.isNull(column);
    var operations = Map.of("=", "EQ", "<", "LT", ">=", "GT_EQ");
    var operation = Expression.Operation.valueOf(operations.get(operator));
    return Expressions.and(
        Expressions.notNull(column), Expressions.predicate(operation, column, JavaValues.literal(type, value)));
  }

  private static List<DataFile> writeData(Table table, String rows) throws IOException {
    var factory = new GenericFileWriterFactory.Builder(table).build();
    List<DataFile> files = new ArrayList<>();
    for (var partition : byPartition(table, rows).entrySet()) {
      PartitionKey key = partition.getKey();
      var writer = factory.newDataWriter(outputs(table).newOutputFile(), table.spec(), key);
      try (writer) {
        partition.getValue().forEach(writer::write);
      }
      files.add(writer.toDataFile());
    }
    return files;
  }

  private static List<DeleteFile> writeEqualityDeletes(Table table, String rows, String[] keys) throws IOException {
    List<DeleteFile> files = new ArrayList<>();
    if (keys.length == 0) return files;
    int[] ids = List.of(keys).stream().mapToInt(key -> table.schema().findField(key).fieldId()).toArray();
    // Whole rows are stored, as Flink stores them: readers must look at the keys alone.
    var builder = new GenericFileWriterFactory.Builder(table).equalityFieldIds(ids);
    var factory = builder.equalityDeleteRowSchema(table.schema()).build();
    for (var partition : byPartition(table, rows).entrySet()) {
      PartitionKey key = partition.getKey();
      var writer = factory.newEqualityDeleteWriter(outputs(table).newOutputFile(), table.spec(), key);
      try (writer) {
        partition.getValue().forEach(writer::write);
      }
      files.add(writer.toDeleteFile());
    }
    return files;
  }

  private static Map<PartitionKey, List<Record>> byPartition(Table table, String rows) throws IOException {
    Types.StructType struct = table.schema().asStruct();
    Map<PartitionKey, List<Record>> partitions = new LinkedHashMap<>();
    for (Map<?, ?> row : JSON.readValue(rows, Map[].class)) {
      Record record = JavaValues.record(struct, row);
      PartitionKey key = new PartitionKey(table.spec(), table.schema());
      key.partition(new InternalRecordWrapper(struct).wrap(record));
      partitions.computeIfAbsent(key, unused -> new ArrayList<>()).add(record);
    }
    return partitions;
  }

  private static OutputFileFactory outputs(Table table) {
    var format = FileFormat.fromString(table.properties().getOrDefault("write.format.default", "parquet"));
    return OutputFileFactory.builderFor(table, 0, 0).format(format).build();
  }

  private static Object plain(String json) throws IOException {
    return JSON.readValue(json, Object.class);
  }
}
