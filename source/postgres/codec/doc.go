// Package codec maps Postgres columns to the mirror's types, and turns the server's text for
// a value into a typed one and back.
//
// Invariants:
//   - Copied and streamed values pass through the same Decoder, so they are alike.
//   - A value is kept exactly, or its stand-in is reported, or it is an error. A key has no stand-ins.
//   - No input causes a panic, and a failure appends nothing.
//
// The text forms are those of the settings that package session pins.
package codec
