import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;

/**
 * Has Java write the manifests of files that do not exist, which is all that planning reads. The table's
 * columns are int, long, double or string. It is unpartitioned, or partitioned by its first column, an int.
 */
public final class FakeFiles {
  private static final long ROWS = 1000;

  private FakeFiles() {}

  /** In each manifest, file n has values from 1000 n up to the next file's. */
  public static void append(Table table, int manifests, int filesEach) {
    for (int manifest = 0; manifest < manifests; manifest++) {
      var append = table.newFastAppend();
      for (int n = 0; n < filesEach; n++) {
        append.appendFile(dataFile(table, manifest * filesEach + n, manifest, n * ROWS));
      }
      append.commit();
    }
  }

  /**
   * Adds `count` data files, ten to a partition, and then as many delete files: for each data file one of
   * positions, or with `equality` one on the second column whose bounds overlap that file's alone.
   */
  public static void appendWithDeletes(Table table, int count, boolean equality) {
    var append = table.newFastAppend();
    var delta = table.newRowDelta();
    for (int n = 0; n < count; n++) {
      DataFile file = dataFile(table, n, n / 10, n * ROWS);
      append.appendFile(file);
      var delete = FileMetadata.deleteFileBuilder(table.spec()).withPath(file.location() + ".deletes.parquet");
      delete.withPartition(file.partition()).withFileSizeInBytes(1000);
      if (equality) {
        delete.ofEqualityDeletes(2).withMetrics(metrics(table, n, n / 10, n * ROWS));
      } else {
        delete.ofPositionDeletes().withReferencedDataFile(file.location()).withRecordCount(10);
      }
      delta.addDeletes(delete.build());
    }
    append.commit();
    delta.commit();
  }

  private static DataFile dataFile(Table table, int number, int partition, long low) {
    var file = DataFiles.builder(table.spec()).withPath(table.location() + "/data/" + number + ".parquet");
    if (table.spec().isPartitioned()) {
      var tuple = new PartitionData(table.spec().partitionType());
      tuple.set(0, partition);
      file.withPartition(tuple);
    }
    return file.withFileSizeInBytes(100_000 + number).withMetrics(metrics(table, number, partition, low)).build();
  }

  private static Metrics metrics(Table table, int number, int partition, long low) {
    Map<Integer, Long> sizes = new HashMap<>(), values = new HashMap<>();
    Map<Integer, Long> nulls = new HashMap<>(), nans = new HashMap<>();
    Map<Integer, ByteBuffer> lower = new HashMap<>(), upper = new HashMap<>();
    for (Types.NestedField field : table.schema().columns()) {
      int id = field.fieldId();
      long jitter = (number * 7919L + id * 104729L) % 100; // So that manifests compress as real ones do.
      sizes.put(id, 4000 + jitter);
      values.put(id, ROWS);
      nulls.put(id, 0L);
      if (field.type().equals(Types.DoubleType.get())) nans.put(id, 0L);
      lower.put(id, bound(field, id == 1 ? partition : low + jitter));
      upper.put(id, bound(field, id == 1 ? partition : low + ROWS - 1 - jitter));
    }
    return new Metrics(ROWS, sizes, values, nulls, nans, lower, upper);
  }

  private static ByteBuffer bound(Types.NestedField field, long value) {
    Object typed =
        switch (field.type().typeId()) {
          case INTEGER -> (int) value;
          case DOUBLE -> (double) value;
          case STRING -> String.format("key-%010d", value);
          default -> value;
        };
    return Conversions.toByteBuffer(field.type(), typed);
  }
}
