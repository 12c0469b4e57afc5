import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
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
  private static final int FILES_EACH = 1000;

  private FakeFiles() {}

  /** Each manifest is of one partition. */
  public static void append(Table table, int manifests) {
    var append = table.newFastAppend();
    var written = IntStream.range(0, manifests).parallel().mapToObj(n -> writeManifest(table, n)).toList();
    written.forEach(append::appendManifest);
    append.commit();
  }

  /** In each partition, the nth file has values from 1000 n up to the next file's. */
  public static DataFile numbered(Table table, int number) {
    return dataFile(table, number, number / FILES_EACH, number % FILES_EACH * ROWS);
  }

  private static ManifestFile writeManifest(Table table, int number) {
    var file = table.io().newOutputFile(table.location() + "/metadata/fake-" + number + ".avro");
    var writer = ManifestFiles.write(2, table.spec(), file, null);
    try (writer) {
      for (int n = 0; n < FILES_EACH; n++) writer.add(numbered(table, number * FILES_EACH + n));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    return writer.toManifestFile();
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
          case STRING -> "key-" + Long.toString(10_000_000_000L + value).substring(1);
          default -> value;
        };
    return Conversions.toByteBuffer(field.type(), typed);
  }
}
