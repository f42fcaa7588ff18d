<!-- One profile for each classpath that the tests need. Maven only fetches: nothing is built with it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>paddock</groupId>
  <artifactId>apps</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <zookeeper39>3.9.6</zookeeper39>
    <zookeeper38>3.8.6</zookeeper38>
  </properties>

  <!-- A ZooKeeper server needs the first two, and does not name them. -->
  <dependencies>
    <dependency><groupId>io.dropwizard.metrics</groupId><artifactId>metrics-core</artifactId><version>4.1.12.1</version></dependency>
    <dependency><groupId>org.xerial.snappy</groupId><artifactId>snappy-java</artifactId><version>1.1.10.5</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>2.0.13</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.13</version></dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>zookeeper39</id>
      <dependencies>
        <dependency><groupId>org.apache.zookeeper</groupId><artifactId>zookeeper</artifactId><version>${zookeeper39}</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>zookeeper38</id>
      <dependencies>
        <dependency><groupId>org.apache.zookeeper</groupId><artifactId>zookeeper</artifactId><version>${zookeeper38}</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>zookeeper-tests</id>
      <dependencies>
        <dependency><groupId>org.apache.zookeeper</groupId><artifactId>zookeeper</artifactId><version>${zookeeper39}</version></dependency>
        <dependency><groupId>org.apache.zookeeper</groupId><artifactId>zookeeper</artifactId><version>${zookeeper39}</version><classifier>tests</classifier></dependency>
        <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.14.4</version></dependency>
        <dependency><groupId>org.junit.platform</groupId><artifactId>junit-platform-launcher</artifactId><version>1.14.4</version></dependency>
        <dependency><groupId>org.hamcrest</groupId><artifactId>hamcrest</artifactId><version>2.2</version></dependency>
        <dependency><groupId>org.mockito</groupId><artifactId>mockito-core</artifactId><version>4.9.0</version></dependency>
        <dependency><groupId>org.bouncycastle</groupId><artifactId>bcprov-jdk18on</artifactId><version>1.78</version></dependency>
        <dependency><groupId>commons-cli</groupId><artifactId>commons-cli</artifactId><version>1.5.0</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>curator</id>
      <dependencies>
        <dependency><groupId>org.apache.curator</groupId><artifactId>curator-recipes</artifactId><version>5.9.0</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>kafka</id>
      <dependencies>
        <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>3.9.2</version></dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
