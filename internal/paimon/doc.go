// Package paimon reads and writes the files of Apache Paimon primary-key tables: schemas,
// snapshots, Avro manifests, binary rows and Parquet data files.
//
// Invariants:
//   - A data file is sorted by key and holds each key once; DataWriter refuses anything else.
//   - A statistic is a true bound or is absent, because a wrong one makes readers skip rows.
//   - A value that its column cannot hold is an error, never rounded or cut.
//   - A damaged file gives an error that names it.
//
// A DataWriter or DataReader belongs to one goroutine. A Schema or Snapshot may be shared
// once nobody changes it.
package paimon
