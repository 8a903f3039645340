import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.Map;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowKind;

/**
 * Writes the folder warehouse with Paimon's own library, so that the tests read files that we did
 * not write. To make it again, delete it and run, in this folder:
 *
 * <pre>"$(../../scripts/fetch paimon-java)/bin/java" WriteWarehouse.java</pre>
 */
public final class WriteWarehouse {
    private static Catalog catalog;

    public static void main(String[] args) throws Exception {
        String warehouse = new java.io.File("warehouse").getAbsolutePath();
        catalog = CatalogFactory.createCatalog(CatalogContext.create(new Options(Map.of("warehouse", warehouse))));
        catalog.createDatabase("shop", false);

        Identifier orders = Identifier.create("shop", "orders");
        catalog.createTable(orders, Schema.newBuilder()
                .column("id", DataTypes.BIGINT()).column("customer", DataTypes.STRING(), "who pays")
                .column("total", DataTypes.DECIMAL(10, 2)).primaryKey("id").option("bucket", "2").build(), false);
        commit(orders, GenericRow.of(1L, text("Ada"), cents(1250)), GenericRow.of(2L, text("Bo"), cents(99)),
                GenericRow.of(3L, text("Cy"), cents(500)));
        catalog.alterTable(orders, SchemaChange.addColumn("paid", DataTypes.BOOLEAN()), false);
        commit(orders, GenericRow.ofKind(RowKind.DELETE, 2L, null, null, null),
                GenericRow.of(3L, text("Cy"), cents(750), true), GenericRow.of(4L, text("Di"), cents(10000), false));

        Identifier oddities = Identifier.create("shop", "oddities");
        catalog.createTable(oddities, Schema.newBuilder()
                .column("id", DataTypes.INT()).column("say \"x\"", DataTypes.STRING()).column("ratio", DataTypes.DOUBLE())
                .column("raw", DataTypes.BYTES()).column("at", DataTypes.TIMESTAMP_WITH_LOCAL_TIME_ZONE(3))
                .primaryKey("id").option("bucket", "1").build(), false);
        Timestamp at = Timestamp.fromLocalDateTime(LocalDateTime.parse("2024-02-29T12:00:00.5"));
        commit(oddities, GenericRow.of(1, null, null, null, null), GenericRow.of(2, text(""), Double.NaN, new byte[0], at),
                GenericRow.of(3, text("a,\"b\"\n\u001b[2J\u009b\u5546"), -0.25, new byte[] {0, -1}, at));
    }

    private static void commit(Identifier table, GenericRow... rows) throws Exception {
        var builder = catalog.getTable(table).newBatchWriteBuilder();
        try (var write = builder.newWrite(); var commit = builder.newCommit()) {
            for (GenericRow row : rows) {
                write.write(row);
            }
            commit.commit(write.prepareCommit());
        }
    }

    private static BinaryString text(String text) {
        return BinaryString.fromString(text);
    }

    private static Decimal cents(long cents) {
        return Decimal.fromBigDecimal(BigDecimal.valueOf(cents, 2), 10, 2);
    }
}
