<!-- Nessie's server, which is one jar. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>bergy</groupId>
  <artifactId>nessie</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.projectnessie.nessie</groupId><artifactId>nessie-quarkus</artifactId><version>0.99.0</version>
      <classifier>runner</classifier>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
