// Package table reads the Paimon primary-key tables that cdc-sinkd writes. It is the one Go
// API that the project offers; the module's other packages are the daemon's own parts.
//
// Invariants:
//   - Nothing here writes to a warehouse, and a daemon may be running on it.
//   - A scan returns exactly one snapshot's rows, or fails. A table that it would misread is refused.
//   - A scan's memory grows with the number of files, not with the number of rows.
//
// A Warehouse is safe for concurrent use.
package table
