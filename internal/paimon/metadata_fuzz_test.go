package paimon

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/twmb/avro/ocf"

	"github.com/cdc-sinkd/cdc-sinkd/internal/fuzztest"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addAvro adds our file without its checksum, and another writer's without compression, so that damage goes deep.
func addAvro[T any](f *testing.F, choice uint8, format avroFormat, record *T) {
	own, _, err := encodeAvro(format, []*T{record}, math.MaxInt64)
	succeed(f, err)
	f.Add(choice, bytes.Replace(own, []byte(checksumKey), []byte(strings.ToUpper(checksumKey)), 1))
	var foreign bytes.Buffer
	w, err := ocf.NewWriter(&foreign, format.schema)
	succeed(f, err)
	succeed(f, w.Encode(record))
	succeed(f, w.Close())
	f.Add(choice, foreign.Bytes())
}

func checkAvro[T any](t *testing.T, format avroFormat, file []byte) {
	records, err := decodeAvro[T](format, file)
	if err != nil {
		return
	}
	file, _, err = encodeAvro(format, records, math.MaxInt64)
	succeed(t, err)
	if again, err := decodeAvro[T](format, file); err != nil || !reflect.DeepEqual(again, records) {
		t.Fatalf("%d records came back as %d: %v", len(records), len(again), err)
	}
}

func FuzzManifests(f *testing.F) {
	entries := sampleEntries(f, 1)
	addAvro(f, 0, manifestFormat, entries[0])
	addAvro(f, 1, manifestListFormat, describeManifest(entries))
	addAvro(f, 2, indexManifestFormat, &IndexEntry{Version: 1, Partition: emptyRow, Type: vectorIndexType, Vectors: &[]*VectorRange{{DataFile: "d"}}})
	f.Fuzz(func(t *testing.T, choice uint8, file []byte) {
		fuzztest.LimitMemory(t)
		switch choice % 3 {
		case 0:
			checkAvro[ManifestEntry](t, manifestFormat, file)
		case 1:
			checkAvro[Manifest](t, manifestListFormat, file)
		default:
			checkAvro[IndexEntry](t, indexManifestFormat, file)
		}
	})
}

func FuzzDeletionVector(f *testing.F) {
	rows := roaring.BitmapOf(1, 5, 70_000)
	rows.AddRange(1<<20, 1<<20+500)
	narrow, err := rows.ToBytes()
	succeed(f, err)
	wide, err := roaring64.Roaring32AsRoaring64(rows).ToBytes()
	succeed(f, err)
	wideMagic := binary.LittleEndian.AppendUint32(nil, wideVectorMagic)
	f.Add(append(binary.BigEndian.AppendUint32(nil, vectorMagic), narrow...), 1, 0)
	f.Add(slices.Concat(wideMagic, wide), 1, 8)
	f.Add(binary.LittleEndian.AppendUint64(wideMagic, 1<<26), 1, 8)
	f.Fuzz(func(t *testing.T, body []byte, offset, excess int) {
		fuzztest.LimitMemory(t)
		store := storage.NewMemory()
		file := append(binary.BigEndian.AppendUint32([]byte{indexFileVersion}, uint32(len(body))), body...)
		succeed(t, store.Put(t.Context(), "index", binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(body))))
		rows, err := readVector(t.Context(), store, "index", VectorRange{Offset: offset, Length: len(body) + excess})
		if err != nil || rows.IsEmpty() || rows.Validate() != nil { // only its writer can get such a one past the checksum
			return
		}
		index, err := WriteVectors(t.Context(), store, manifestTable, Bucket{}, []DataFile{{Vector: NewDeletionVector(rows.Clone())}})
		succeed(t, err)
		if again, err := readVector(t.Context(), store, manifestTable.IndexPath(index.Name), index.Vectors[0]); err != nil || !again.Equals(rows) {
			t.Fatalf("%d rows came back otherwise: %v", rows.GetCardinality(), err)
		}
	})
}

func FuzzSchemaFile(f *testing.F) {
	f.Add([]byte(javaSchema))
	f.Add([]byte(`{"version":3,"fields":[{"id":0,"name":"d","type":"DATE"},{"id":1,"name":"k","type":"DECIMAL(20, 2) NOT NULL"},` +
		`{"id":2,"name":"a","type":{"type":"ARRAY","element":"TIMESTAMP(3) WITH LOCAL TIME ZONE"}}],"partitionKeys":["d"],"primaryKeys":["d","k"]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var read, again Schema
		if VerifyChecksum(text) != nil || json.Unmarshal(text, &read) != nil {
			return
		}
		if read.CheckLayout() == nil {
			read.KeyTypes()
		}
		text, err := json.Marshal(read)
		succeed(t, err)
		if succeed(t, json.Unmarshal(text, &again)); !slices.Equal(again.Fields, read.Fields) || !slices.Equal(again.PrimaryKeys, read.PrimaryKeys) {
			t.Fatalf("%+v came back as %+v", read, again)
		}
	})
}

func FuzzSnapshotAndTag(f *testing.F) {
	const snapshot = `{"version":3,"id":4,"baseManifestList":"b","deltaManifestList":"d","watermark":-9,"properties":{"a":"b"}`
	f.Add([]byte(snapshot + "}"))
	f.Add([]byte(snapshot + `,"tagCreateTime":[2024,2,29,1,2],"tagTimeRetained":86400.5}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		tag, err := ParseTag("t", text)
		if err != nil {
			return
		}
		text, err = json.MarshalIndent(tag, "", "  ")
		succeed(t, err)
		text = AddChecksum(text)
		succeed(t, VerifyChecksum(text))
		if again, err := ParseTag("t", text); err != nil || again.Snapshot.ID != tag.Snapshot.ID || again.Expiry().IsZero() != tag.Expiry().IsZero() {
			t.Fatalf("%+v came back as %+v: %v", tag, again, err)
		}
	})
}

// FuzzOptions takes a key=value on each line.
func FuzzOptions(f *testing.F) {
	for _, lines := range []string{
		"bucket=4\nbucket-key=k\ntarget-file-size=1 mb\nchangelog-producer=lookup\ndeletion-vectors.enabled=true\nnum-levels=3",
		"merge-engine=partial-update\nfields.n.sequence-group=s\nfields.s.aggregate-function=listagg\nfields.s.list-agg-delimiter=;",
		"merge-engine=aggregation\nfields.n.aggregate-function=sum\nfields.n.ignore-retract=true\nsequence.field=n",
		"tag.automatic-creation=watermark\ntag.creation-period-duration=15 min\nsink.watermark-time-zone=GMT+08:00\nsnapshot.time-retained=7d",
		"partition.expiration-time=1 d\npartition.timestamp-pattern=$d 00\npartition.timestamp-formatter=yyyy-MM-dd HH\npartition.default-name=none",
		"metadata.iceberg.storage=table-location\ncdc-sinkd.erasure-deadline=30d",
	} {
		f.Add(lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		fuzztest.LimitMemory(t)
		schema := Schema{PrimaryKeys: []string{"d", "k"}, PartitionKeys: []string{"d"}, Options: map[string]string{}}
		for id, kind := range []row.Kind{row.String, row.Int, row.BigInt, row.String} {
			schema.Fields = append(schema.Fields, Field{id, row.Field{Name: "dkns"[id : id+1], Type: row.Type{Kind: kind}}})
		}
		for line := range strings.SplitSeq(lines, "\n") {
			key, value, _ := strings.Cut(line, "=")
			schema.Options[key] = value
			_, _ = CheckOption(key, value) // any error will do, here and below
			size, _ := ParseBytes(value)
			if duration, _ := ParseDuration(value); size < 0 || duration < 0 {
				t.Fatalf("%q is %d bytes or %s", value, size, duration)
			}
		}
		_, _, _ = schema.CheckLayout(), schema.CheckOptions(), CheckOptions(schema.Options)
		_, _ = ParseTagOptions(schema.Options)
		_, _ = schema.MergeRules()
		if upkeep, err := ParseUpkeep(schema.Options); err == nil && schema.ExpiresPartitions() {
			values := row.NewBatch(schema.PartitionTypes())
			values.Columns[0].AppendBytes([]byte("2024-02-29"))
			upkeep.Partitions.HasExpired(&schema, PartitionOf(values, []int{0}, 0), time.Unix(0, 0))
		}
	})
}

func FuzzNames(f *testing.F) {
	f.Add("a.b/_x002E_")
	f.Add("__KEY_rowkind")
	f.Fuzz(func(t *testing.T, name string) {
		escaped := EscapeTableName(name)
		if unescapeTableName(escaped) != name || unescapeColumnName(EscapeColumnName(name)) != name {
			t.Fatalf("%q or %q is read as another name", escaped, EscapeColumnName(name))
		}
		if read, err := ParseTableName(escaped + "." + escaped); name != "" && (err != nil || read.Table != escaped) {
			t.Fatalf("%q was read as %q: %v", escaped, read, err)
		}
	})
}
