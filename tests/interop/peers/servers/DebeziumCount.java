// DebeziumCount CHANGES KEY=VALUE...: reads so many changes as Kafka Connect's records, and drops them.
// Prints their number, and the seconds and the seconds of CPU from the first to the last.
import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.util.Properties;

public class DebeziumCount {
  private static long count;
  private static long beganNanos;
  private static long beganCpuNanos;

  public static void main(String[] arguments) {
    long wanted = Long.parseLong(arguments[0]);
    Properties properties = new Properties();
    for (int index = 1; index < arguments.length; index++) {
      String[] pair = arguments[index].split("=", 2);
      properties.setProperty(pair[0], pair[1]);
    }
    DebeziumEngine.create(Connect.class)
        .using(properties)
        .using(
            (succeeded, message, error) -> {
              System.err.println(message);
              Runtime.getRuntime().halt(1);
            })
        .notifying(
            (events, committer) -> {
              if (count == 0) {
                beganNanos = System.nanoTime();
                beganCpuNanos = cpuNanos();
              }
              count += events.stream().filter(it -> it.destination().startsWith("shop.public.")).count();
              committer.markBatchFinished();
              if (count < wanted) return;
              double seconds = (System.nanoTime() - beganNanos) / 1e9;
              System.out.println(count + " " + seconds + " " + (cpuNanos() - beganCpuNanos) / 1e9);
              Runtime.getRuntime().halt(0);
            })
        .build()
        .run();
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }
}
