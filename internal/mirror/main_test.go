package mirror_test

import (
	"context"
	"log"
	"testing"

	"go.uber.org/goleak"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
)

func TestMain(m *testing.M) {
	if err := useManifestCodec(); err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(m)
}

// useManifestCodec has the shared codec make its channels, which must not happen in a bubble.
func useManifestCodec() error {
	ctx, store, batch := context.Background(), storage.NewMemory(), paimon.ManifestBatch{Table: sinkOf("t")}
	name, size, err := batch.AddList([]*paimon.Manifest{{}})
	if err == nil {
		err = store.CreateAll(ctx, batch.Files)
	}
	if err == nil {
		_, err = paimon.ReadManifestList(ctx, store, batch.Table, name, size)
	}
	return err
}
