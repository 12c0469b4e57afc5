import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.VariantValue;

/** Converts between the plain values of rows.py and those of Iceberg's generic records. */
final class JavaValues {
  private JavaValues() {}

  static Object fromPlain(Type type, Object plain) {
    if (plain == null) return null;
    String text = plain.toString();
    return switch (type.typeId()) {
      case BOOLEAN, STRING -> plain;
      case INTEGER -> Integer.valueOf(text);
      case LONG -> Long.valueOf(text);
      case FLOAT -> Float.valueOf(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> new BigDecimal(text);
      case DATE -> LocalDate.parse(text);
      case TIME -> LocalTime.parse(text);
      case TIMESTAMP, TIMESTAMP_NANO ->
          hasZone(type) ? LocalDateTime.parse(text).atOffset(ZoneOffset.UTC) : LocalDateTime.parse(text);
      case UUID -> UUID.fromString(text);
      case FIXED -> HexFormat.of().parseHex(text);
      case BINARY, GEOMETRY, GEOGRAPHY -> ByteBuffer.wrap(HexFormat.of().parseHex(text));
      case STRUCT -> record(type.asStructType(), (Map<?, ?>) plain);
      case LIST -> ((List<?>) plain).stream().map(e -> fromPlain(type.asListType().elementType(), e)).toList();
      case MAP -> map(type.asMapType(), (List<?>) plain);
      default -> throw new UnsupportedOperationException("cannot write " + type);
    };
  }

  /** Fields that are not given are null. */
  static Record record(Types.StructType type, Map<?, ?> plain) {
    Record record = GenericRecord.create(type);
    type.fields().forEach(field -> record.setField(field.name(), fromPlain(field.type(), plain.get(field.name()))));
    return record;
  }

  static Literal<?> literal(Type type, Object plain) {
    return switch (type.typeId()) {
      case DATE, TIME, TIMESTAMP, TIMESTAMP_NANO -> Literal.of(plain + (hasZone(type) ? "+00:00" : "")).to(type);
      default -> Expressions.lit(fromPlain(type, plain));
    };
  }

  static Object toPlain(Object value) {
    return switch (value) {
      case null -> null;
      case Float number -> toPlain(number.doubleValue());
      case Double number -> Double.isFinite(number) && !number.equals(-0.0) ? number : number.toString();
      case BigDecimal number -> number.toPlainString();
      case LocalDate date -> date.toString();
      case LocalTime time -> DateTimeFormatter.ISO_LOCAL_TIME.format(time);
      case LocalDateTime time -> DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
      case OffsetDateTime time -> toPlain(time.withOffsetSameInstant(ZoneOffset.UTC).toLocalDateTime());
      case UUID uuid -> uuid.toString();
      case byte[] bytes -> HexFormat.of().formatHex(bytes);
      case ByteBuffer bytes -> toPlain(ByteBuffers.toByteArray(bytes));
      case Variant variant -> variantToPlain(variant.value());
      case List<?> list -> list.stream().map(JavaValues::toPlain).toList();
      case Map<?, ?> map -> Map.of("map", map.entrySet().stream().map(JavaValues::pair).toList());
      case Record record -> fields(record);
      default -> value;
    };
  }

  private static Object variantToPlain(VariantValue value) {
    switch (value.type()) {
      case OBJECT -> {
        Map<String, Object> fields = new LinkedHashMap<>();
        value.asObject().fieldNames().forEach(name -> fields.put(name, variantToPlain(value.asObject().get(name))));
        return fields;
      }
      case ARRAY -> {
        List<Object> elements = new ArrayList<>();
        for (int i = 0; i < value.asArray().numElements(); i++) elements.add(variantToPlain(value.asArray().get(i)));
        return elements;
      }
      default -> {
        return toPlain(value.asPrimitive().get());
      }
    }
  }

  private static Map<String, Object> fields(Record record) {
    Map<String, Object> fields = new LinkedHashMap<>();
    record.struct().fields().forEach(field -> fields.put(field.name(), toPlain(record.getField(field.name()))));
    return fields;
  }

  private static List<Object> pair(Map.Entry<?, ?> entry) {
    return Arrays.asList(toPlain(entry.getKey()), toPlain(entry.getValue()));
  }

  private static Map<Object, Object> map(Types.MapType type, List<?> pairs) {
    Map<Object, Object> map = new LinkedHashMap<>();
    for (Object element : pairs) {
      List<?> pair = (List<?>) element;
      map.put(fromPlain(type.keyType(), pair.get(0)), fromPlain(type.valueType(), pair.get(1)));
    }
    return map;
  }

  private static boolean hasZone(Type type) {
    return type.toString().startsWith("timestamptz");
  }
}
