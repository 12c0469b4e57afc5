<!-- Unity Catalog's server. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>bergy</groupId>
  <artifactId>unity</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>io.unitycatalog</groupId><artifactId>unitycatalog-server</artifactId><version>0.6.0</version>
    </dependency>
  </dependencies>
</project>
