import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** What the C++ drivers do, in Java. A timed method returns its answer as lines, and sets `seconds`. */
public final class JavaWork {
  private final JdbcCatalog catalog = new JdbcCatalog();
  private long start;
  private double seconds;

  public JavaWork(String warehouse) {
    String uri = "jdbc:sqlite:" + warehouse + "/catalog.db";
    catalog.initialize("default", Map.of("uri", uri, "warehouse", warehouse, "io-impl", "LocalFiles"));
  }

  public void close() {
    catalog.close();
  }

  public double seconds() {
    return seconds;
  }

  public String addFakeFiles(String name, int manifests) {
    FakeFiles.append(load(name), manifests);
    return "";
  }

  public String addFakeDeletes(String name, int count, boolean equality) {
    FakeFiles.appendWithDeletes(load(name), count, equality);
    return "";
  }

  public String open(String name) {
    start();
    long snapshotId = load(name).currentSnapshot().snapshotId();
    stop();
    return Long.toString(snapshotId);
  }

  public String plan(String name, String column, long from, long below) throws IOException {
    var filter = Expressions.and(Expressions.greaterThanOrEqual(column, from), Expressions.lessThan(column, below));
    List<FileScanTask> tasks = new ArrayList<>();
    start();
    try (var planned = load(name).newScan().filter(filter).planFiles()) {
      planned.forEach(tasks::add);
    }
    stop();
    var answer = new StringBuilder();
    for (FileScanTask task : tasks) answer.append(task.file().location() + "\t" + task.deletes().size() + "\n");
    return answer.toString();
  }

  public String commitFiles(String name, int count) throws IOException {
    Table table = load(name);
    List<DataFile> files = IntStream.range(0, count).parallel().mapToObj(n -> FakeFiles.numbered(table, n)).toList();
    start();
    var append = table.newFastAppend();
    files.forEach(append::appendFile);
    append.commit();
    LocalFiles.sync();
    stop();
    return "";
  }

  public String commitRows(String name, int count) throws IOException {
    Table table = load(name);
    var writers = new GenericFileWriterFactory.Builder(table).build();
    var outputs = OutputFileFactory.builderFor(table, 0, 0).build();
    start();
    for (long id = 0; id < count; id++) {
      var writer = writers.newDataWriter(outputs.newOutputFile(), table.spec(), null);
      try (writer) {
        writer.write(GenericRecord.create(table.schema()).copy("id", id));
      }
      table.newAppend().appendFile(writer.toDataFile()).commit();
      LocalFiles.sync();
    }
    stop();
    return "";
  }

  private Table load(String name) {
    return catalog.loadTable(TableIdentifier.parse(name));
  }

  private void start() {
    LocalFiles.forget();
    start = System.nanoTime();
  }

  private void stop() {
    seconds = (System.nanoTime() - start) / 1e9;
  }
}
