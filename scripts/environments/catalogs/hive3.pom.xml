<!-- Hive's standalone metastore 3. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>bergy</groupId>
  <artifactId>hive3</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.hive</groupId><artifactId>hive-standalone-metastore</artifactId><version>3.1.3</version>
      <exclusions>
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId><artifactId>hadoop-client-api</artifactId><version>3.4.3</version>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId><artifactId>hadoop-client-runtime</artifactId><version>3.4.3</version>
    </dependency>
    <!-- What the metastore expects to find among Hadoop's libraries. -->
    <dependency>
      <groupId>commons-collections</groupId><artifactId>commons-collections</artifactId><version>3.2.2</version>
    </dependency>
  </dependencies>
</project>
