package config

import (
	"fmt"
	"io"
)

const mask = "******"

// Secret is text that prints and marshals masked. The zero value is the empty text.
type Secret struct {
	// A pointer, because fmt prints a Secret in an unexported field without calling Format.
	text *string
}

// NewSecret wraps text.
func NewSecret(text string) Secret { return Secret{text: &text} }

// Reveal returns the text.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

// Format prints the mask under every verb.
func (Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, mask) }

// MarshalText returns the mask.
func (Secret) MarshalText() ([]byte, error) { return []byte(mask), nil }
