import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.RowType;

/** Reads tables with Paimon's own library. reader.go has the protocol, table.go the form of a row. */
public final class PaimonReader {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final HexFormat HEX = HexFormat.of();
    private static final DateTimeFormatter TIMESTAMP = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS");
    private static final OutputStream OUT = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);

    public static void main(String[] args) throws IOException {
        System.setOut(System.err); // a library's chatter must not reach the protocol
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String request; (request = requests.readLine()) != null; ) {
            String failure = "";
            try {
                answer(JSON.readTree(request));
            } catch (Exception e) {
                StringWriter trace = new StringWriter();
                e.printStackTrace(new PrintWriter(trace));
                failure = trace.toString();
            }
            send('E', JSON.writeValueAsBytes(failure));
            OUT.flush();
        }
        System.exit(0);
    }

    private static void answer(JsonNode request) throws Exception {
        Options options = new Options(Map.of("warehouse", request.get("warehouse").asText(), "cache-enabled", "false"));
        try (Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(options))) {
            Table table = catalog.getTable(Identifier.create(request.get("database").asText(), request.get("table").asText()));
            if (request.has("snapshot")) {
                table = table.copy(Map.of("scan.snapshot-id", request.get("snapshot").asText()));
            }
            sendSchema(table);
            if (request.path("schemaOnly").asBoolean()) {
                return;
            }
            ReadBuilder read = table.newReadBuilder();
            if (request.has("key")) {
                read = read.withFilter(keyEquals(table, request.get("key")));
            }
            sendRows(read);
        }
    }

    private static void sendSchema(Table table) throws IOException {
        List<Map<String, String>> columns = new ArrayList<>();
        for (DataField field : table.rowType().getFields()) {
            columns.add(Map.of("name", field.name(), "type", field.type().asSQLString(),
                    "description", Objects.toString(field.description(), "")));
        }
        send('S', JSON.writeValueAsBytes(Map.of("fields", columns, "primaryKeys", table.primaryKeys())));
    }

    private static void sendRows(ReadBuilder read) throws IOException {
        List<DataType> types = read.readType().getFieldTypes();
        List<InternalRow.FieldGetter> getters = new ArrayList<>();
        for (DataType type : types) {
            getters.add(InternalRow.createFieldGetter(type, getters.size()));
        }
        try (RecordReader<InternalRow> reader = read.newRead().executeFilter().createReader(read.newScan().plan())) {
            for (RecordReader.RecordIterator<InternalRow> batch; (batch = reader.readBatch()) != null; batch.releaseBatch()) {
                for (InternalRow row; (row = batch.next()) != null; ) {
                    StringJoiner line = new StringJoiner("\t");
                    for (int i = 0; i < types.size(); i++) {
                        line.add(format(types.get(i), getters.get(i).getFieldOrNull(row)));
                    }
                    send('R', line.toString().getBytes(ISO_8859_1));
                }
            }
        }
    }

    private static Predicate keyEquals(Table table, JsonNode cells) {
        RowType row = table.rowType();
        List<Predicate> terms = new ArrayList<>();
        for (String column : table.primaryKeys()) {
            int index = row.getFieldIndex(column);
            terms.add(new PredicateBuilder(row).equal(index, parse(row.getTypeAt(index), cells.get(terms.size()).asText())));
        }
        return PredicateBuilder.and(terms);
    }

    /** Each char of the result stands for one byte, so that broken UTF-8 is passed on, not mended. */
    private static String format(DataType type, Object value) {
        if (value == null) {
            return "\\N";
        }
        return switch (type.getTypeRoot()) {
            case BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT -> value.toString();
            case FLOAT -> HEX.toHexDigits(Float.floatToIntBits((Float) value));
            case DOUBLE -> HEX.toHexDigits(Double.doubleToLongBits((Double) value));
            case DECIMAL -> ((Decimal) value).toBigDecimal().toPlainString();
            case DATE -> LocalDate.ofEpochDay((Integer) value).toString();
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    TIMESTAMP.format(((Timestamp) value).toLocalDateTime());
            case VARBINARY -> HEX.formatHex((byte[]) value);
            case VARCHAR -> new String(((BinaryString) value).toBytes(), ISO_8859_1)
                    .replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n");
            case ARRAY -> formatArray(((ArrayType) type).getElementType(), (InternalArray) value);
            default -> throw new IllegalArgumentException("no canonical form for " + type);
        };
    }

    private static String formatArray(DataType element, InternalArray array) {
        InternalArray.ElementGetter getter = InternalArray.createElementGetter(element);
        StringBuilder cell = new StringBuilder("[");
        for (int i = 0; i < array.size(); i++) {
            cell.append(format(element, getter.getElementOrNull(array, i)).replace(";", "\\;")).append(';');
        }
        return cell.append(']').toString();
    }

    private static Object parse(DataType type, String cell) {
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Boolean.valueOf(cell);
            case TINYINT -> Byte.valueOf(cell);
            case SMALLINT -> Short.valueOf(cell);
            case INTEGER -> Integer.valueOf(cell);
            case BIGINT -> Long.valueOf(cell);
            case FLOAT -> Float.intBitsToFloat(HexFormat.fromHexDigits(cell));
            case DOUBLE -> Double.longBitsToDouble(HexFormat.fromHexDigitsToLong(cell));
            case DECIMAL -> Decimal.fromBigDecimal(
                    new BigDecimal(cell), ((DecimalType) type).getPrecision(), ((DecimalType) type).getScale());
            case DATE -> Math.toIntExact(LocalDate.parse(cell).toEpochDay());
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    Timestamp.fromLocalDateTime(LocalDateTime.parse(cell));
            case VARBINARY -> HEX.parseHex(cell);
            case VARCHAR -> BinaryString.fromString(cell.translateEscapes());
            default -> throw new IllegalArgumentException("no canonical form for " + type);
        };
    }

    private static void send(char tag, byte[] body) throws IOException {
        OUT.write(tag);
        OUT.write(body);
        OUT.write('\n');
    }
}
