import io.unitycatalog.server.UnityCatalogServer;

/** Unity Catalog, on loopback alone: its own launcher adds a proxy that binds every interface. Takes PORT. */
public class UnityServer {
  public static void main(String[] arguments) throws Exception {
    UnityCatalogServer.builder().port(Integer.parseInt(arguments[0])).build().start();
    Thread.currentThread().join();
  }
}
