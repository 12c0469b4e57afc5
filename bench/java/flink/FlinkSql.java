import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Runs statements on a Flink inside this process, and waits for the last. Arguments like -Dkey=value are settings. */
public final class FlinkSql {
  public static void main(String[] arguments) throws Exception {
    Configuration settings = new Configuration();
    int next = 0;
    for (; arguments[next].startsWith("-D"); next++) {
      String[] pair = arguments[next].substring(2).split("=", 2);
      settings.setString(pair[0], pair[1]);
    }
    TableEnvironment flink = TableEnvironment.create(settings);
    TableResult result = null;
    for (; next < arguments.length; next++) result = flink.executeSql(arguments[next]);
    result.await();
  }
}
