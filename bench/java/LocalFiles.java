import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;

/**
 * Local files for Java and Spark at their best. The default, Hadoop's file system, writes a checksum file beside
 * each file and, without its native library, starts a chmod process for each.
 */
public final class LocalFiles implements FileIO {
  private static final Set<Path> UNSYNCED = ConcurrentHashMap.newKeySet();

  /** Java syncs nothing, so a durable commit calls this. */
  public static void sync() throws IOException {
    for (Path path : UNSYNCED) {
      try (FileChannel channel = FileChannel.open(path)) {
        channel.force(true);
      }
    }
    forget();
  }

  public static void forget() {
    UNSYNCED.clear();
  }

  @Override
  public InputFile newInputFile(String location) {
    return org.apache.iceberg.Files.localInput(pathOf(location).toFile());
  }

  @Override
  public OutputFile newOutputFile(String location) {
    return new OutputFile() {
      public PositionOutputStream create() {
        return createOrOverwrite();
      }

      public PositionOutputStream createOrOverwrite() {
        return open(pathOf(location));
      }

      public String location() {
        return location;
      }

      public InputFile toInputFile() {
        return newInputFile(location);
      }
    };
  }

  @Override
  public void deleteFile(String location) {
    UNSYNCED.remove(pathOf(location));
    pathOf(location).toFile().delete();
  }

  @Override
  public Map<String, String> properties() {
    return Map.of();
  }

  private static Path pathOf(String location) {
    return Path.of(location.replaceFirst("^file:", ""));
  }

  private static PositionOutputStream open(Path path) {
    OutputStream out;
    try {
      path.getParent().toFile().mkdirs();
      out = new BufferedOutputStream(Files.newOutputStream(path), 1 << 16);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    UNSYNCED.add(path);
    UNSYNCED.add(path.getParent());
    return new PositionOutputStream() {
      private long position;

      public long getPos() {
        return position;
      }

      public void write(int value) throws IOException {
        out.write(value);
        position++;
      }

      public void write(byte[] bytes, int offset, int length) throws IOException {
        out.write(bytes, offset, length);
        position += length;
      }

      public void close() throws IOException {
        out.close();
      }
    };
  }
}
