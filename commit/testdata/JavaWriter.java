import java.util.Map;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.options.Options;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.DataField;

/** In the warehouse given, copies db.t to db.copy with Paimon's own writer, and tags the copy. */
public final class JavaWriter {
    public static void main(String[] args) throws Exception {
        try (Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(new Options(Map.of("warehouse", args[0]))))) {
            Table from = catalog.getTable(Identifier.create("db", "t"));
            Schema.Builder schema = Schema.newBuilder().primaryKey(from.primaryKeys()).option("bucket", "1")
                    .option("fields.c1.stats-mode", "none") // so that entries name their statistics' columns
                    .option("parquet.block.size", "262144");
            for (DataField field : from.rowType().getFields()) {
                schema.column(field.name(), field.type());
            }
            catalog.createTable(Identifier.create("db", "copy"), schema.build(), false);
            Table to = catalog.getTable(Identifier.create("db", "copy"));

            ReadBuilder read = from.newReadBuilder();
            BatchWriteBuilder builder = to.newBatchWriteBuilder();
            try (RecordReader<InternalRow> reader = read.newRead().createReader(read.newScan().plan());
                    BatchTableWrite write = builder.newWrite();
                    BatchTableCommit commit = builder.newCommit()) {
                for (RecordReader.RecordIterator<InternalRow> batch; (batch = reader.readBatch()) != null; batch.releaseBatch()) {
                    for (InternalRow row; (row = batch.next()) != null; ) {
                        write.write(row);
                    }
                }
                write.compact(BinaryRow.EMPTY_ROW, 0, true);
                commit.commit(write.prepareCommit());
            }
            to.createTag("copied");
        }
        System.exit(0);
    }
}
