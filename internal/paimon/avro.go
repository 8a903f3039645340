package paimon

import (
	"bytes"
	_ "embed"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

var (
	//go:embed manifest.avsc
	manifestSchemaText string
	//go:embed manifest_list.avsc
	manifestListSchemaText string

	manifestFormat     = newAvroFormat(manifestSchemaText)
	manifestListFormat = newAvroFormat(manifestListSchemaText)

	// avroCodec is shared because making one costs more than writing a manifest.
	avroCodec = ocf.WithCodec(ocf.NopCloser(ocf.MustZstdCodec(
		[]zstd.EOption{zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(2 * avroBlockBytes)}, nil)))
)

const avroBlockBytes = 64 << 10

// avroFormat is one kind of Avro container file.
type avroFormat struct {
	text   string
	schema *avro.Schema
}

func newAvroFormat(text string) avroFormat {
	// Every file repeats its schema, so the spaces go.
	text = strings.Join(strings.Fields(text), "")
	return avroFormat{text, avro.MustParse(text)}
}

// encodeAvro returns a file of the first records, and their count: all of them, or as many as
// bring it to targetBytes.
func encodeAvro[T any](format avroFormat, records []*T, targetBytes int64) (_ []byte, count int, err error) {
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, format.schema, avroCodec, ocf.WithSchema(format.text), ocf.WithBlockBytes(int(min(avroBlockBytes, targetBytes))))
	if err != nil {
		return nil, 0, err
	}
	for header := file.Len(); err == nil && count < len(records) && (file.Len() == header || int64(file.Len()) < targetBytes); count++ {
		err = w.Encode(records[count])
	}
	err = errors.Join(err, w.Close())
	return file.Bytes(), count, err
}

// decodeAvro reads a file whose schema may have more fields than ours, or lack optional ones.
func decodeAvro[T any](format avroFormat, file []byte) (records []*T, err error) {
	r, err := ocf.NewReader(bytes.NewReader(file), avroCodec)
	if err != nil {
		return nil, err
	}
	decode := r.Decode
	if string(r.Metadata()["avro.schema"]) != format.text {
		decode = func(record any) error { return format.decodeForeign(r, record) }
	}
	for {
		record := new(T)
		if err := decode(record); errors.Is(err, io.EOF) {
			return records, r.Close()
		} else if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		records = append(records, record)
	}
}

// decodeForeign matches fields by name alone. Avro's own resolution also wants the records'
// names to match, and every Paimon writer has its own.
func (f avroFormat) decodeForeign(r *ocf.Reader, record any) error {
	var fields map[string]any
	if err := r.Decode(&fields); err != nil {
		return err
	}
	ours, err := f.schema.Encode(fields)
	if err == nil {
		_, err = f.schema.Decode(ours, record)
	}
	return err
}
