package main

import (
	"bytes"
	"fmt"

	"github.com/mattn/go-runewidth"
)

// maxColumnWidth stops one long value from pushing every line's later columns out of sight.
// Longer values are printed whole.
const maxColumnWidth = 48

// A page is text for people. Whatever is added to it is made printable.
type page struct{ text []byte }

func (p *page) line(format string, args ...any) {
	p.text = append(appendPrintable(p.text, fmt.Appendf(nil, format, args...)), '\n')
}

// grid adds lines of aligned cells, and returns the columns' widths.
func (p *page) grid(lines [][]string) []int {
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], min(runewidth.StringWidth(printable(cell)), maxColumnWidth))
		}
	}
	for _, cells := range lines {
		p.gridLine(widths, cells)
	}
	return widths
}

func (p *page) gridLine(widths []int, cells []string) {
	const gap = 2
	padding := 0
	for i, cell := range cells {
		if cell != "" {
			p.text, padding = append(p.text, bytes.Repeat([]byte{' '}, padding)...), 0
		}
		cell = printable(cell)
		p.text = append(p.text, cell...)
		padding += max(widths[i]-runewidth.StringWidth(cell), 0) + gap
	}
	p.text = append(p.text, '\n')
}

// grouped writes a count with commas between its thousands.
func grouped(count int64) string {
	if count < 1000 {
		return fmt.Sprint(count)
	}
	return fmt.Sprintf("%s,%03d", grouped(count/1000), count%1000)
}
