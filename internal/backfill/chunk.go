package backfill

import (
	"context"

	"github.com/cdc-sinkd/cdc-sinkd/internal/paimon"
	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
	"github.com/cdc-sinkd/cdc-sinkd/internal/storage"
	"github.com/cdc-sinkd/cdc-sinkd/lsm"
	"github.com/cdc-sinkd/cdc-sinkd/router"
	"github.com/cdc-sinkd/cdc-sinkd/source"
)

// chunks is key ranges that have been read, with their files.
type chunks struct {
	ranges []source.Range
	rows   int64
	files  []paimon.Entry
}

func (p *Copy) copyChunk(ctx context.Context, keys source.Range) error {
	wholeTable := keys == source.Range{}
	staging := p.job.Schema.Buckets() > maxDirectBuckets && !wholeTable
	store := p.copier.options.Store
	if staging {
		store = p.copier.options.Scratch
	}
	var read chunks
	err := p.retry(ctx, func() (err error) {
		read, err = p.readChunk(ctx, keys, store)
		return err
	})
	switch {
	case err != nil:
		return err
	case staging:
		return p.land(ctx, p.addToStage(read))
	default:
		p.finish(read)
		return nil
	}
}

func (p *Copy) readChunk(ctx context.Context, keys source.Range, store storage.Store) (chunks, error) {
	sorter := &chunkSorter{owner: p, store: store, router: router.New(p.job.Schema), buffers: map[paimon.Bucket]*lsm.Buffer{}}
	err := p.copier.options.Source.ReadChunk(ctx, p.job.Table, keys, func(batch *row.Batch) error {
		if err := p.copier.throttle(ctx, batch.Len()); err != nil {
			return err
		}
		return sorter.add(ctx, batch)
	})
	if err == nil {
		err = sorter.flush(ctx)
	}
	if err != nil {
		p.rowsRead.Add(-sorter.rows)
		p.remove(ctx, store, sorter.files)
		return chunks{}, err
	}
	if sorter.rows > 0 {
		p.rowBytes.Store(sorter.flushedBytes/sorter.rows + 1)
	}
	return chunks{ranges: []source.Range{keys}, rows: sorter.rows, files: sorter.files}, nil
}

// chunkSorter turns one chunk into sorted files. A chunk that outgrows its reader's memory
// gives several files for a bucket.
type chunkSorter struct {
	owner   *Copy
	store   storage.Store
	router  *router.Router
	buffers map[paimon.Bucket]*lsm.Buffer

	bufferedBytes, flushedBytes int64
	rows                        int64
	files                       []paimon.Entry
}

func (s *chunkSorter) add(ctx context.Context, batch *row.Batch) error {
	routes, err := s.router.Split(batch)
	if err != nil {
		return err
	}
	for _, route := range routes {
		buffer := s.buffers[route.Bucket]
		if buffer == nil {
			buffer = lsm.NewBuffer(s.owner.job.Schema.Types())
			s.buffers[route.Bucket] = buffer
		}
		s.bufferedBytes += buffer.Append(batch, route.Rows)
	}
	s.rows += int64(batch.Len())
	s.owner.rowsRead.Add(int64(batch.Len()))
	s.owner.job.OnRows(batch.Len())
	if s.bufferedBytes > s.owner.copier.readerBytes() {
		return s.flush(ctx)
	}
	return nil
}

func (s *chunkSorter) flush(ctx context.Context) error {
	for bucket, buffer := range s.buffers {
		place := s.owner.files(s.store, bucket)
		file, err := place.Flush(ctx, buffer, 0)
		if err != nil {
			return err
		}
		s.files = append(s.files, place.Entries([]paimon.DataFile{file})...)
		delete(s.buffers, bucket)
	}
	s.flushedBytes += s.bufferedBytes
	s.bufferedBytes = 0
	return nil
}
