package codec

import (
	"bytes"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

const (
	secondsPerDay   = 24 * 60 * 60
	microsPerSecond = 1_000_000
	// firstSecond and lastSecond bound the years 1 to 9999, counted from 1970.
	firstSecond = -62135596800
	lastSecond  = 253402300799
	// maxYearDigits is enough for the server's last date.
	maxYearDigits = 7
)

// microsPerUnit is the worth of a fraction's last digit, by its length.
var microsPerUnit = [maxFractionDigits + 1]int{1_000_000, 100_000, 10_000, 1000, 100, 10, 1}

// appendMoment takes a date or either kind of timestamp.
func appendMoment(to *row.Vector, text []byte, t row.Type) (losses, error) {
	second, micros, ok := parseMoment(text, t.Kind)
	if !ok || micros%microsPerUnit[t.Precision] != 0 {
		return 0, errMalformed
	}
	var lost losses
	switch {
	case second < firstSecond:
		second, micros, lost = firstSecond, 0, lostRange
	case second > lastSecond:
		second, micros, lost = lastSecond, microsPerSecond-microsPerUnit[t.Precision], lostRange
	}
	if t.Kind == row.Date {
		to.AppendInt(second / secondsPerDay)
	} else {
		to.AppendInt(second*microsPerSecond + int64(micros))
	}
	return lost, nil
}

// parseMoment reads as much of "2024-02-29 01:02:03.45+00 BC" as the kind has.
func parseMoment(text []byte, kind row.Kind) (second int64, micros int, ok bool) {
	switch string(text) {
	case "infinity":
		return lastSecond + 1, 0, true
	case "-infinity":
		return firstSecond - 1, 0, true
	}
	text, beforeChrist := bytes.CutSuffix(text, []byte(" BC"))
	s := scanner{rest: text}
	year, _ := s.number(4, maxYearDigits)
	if beforeChrist {
		year = 1 - year
	}
	month, day := s.pair('-', 1, 12), s.pair('-', 1, 31)
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	second = midnight.Unix()
	if kind != row.Date {
		second += int64(s.pair(' ', 0, 23)*3600 + s.pair(':', 0, 59)*60 + s.pair(':', 0, 59))
		if s.skip('.') {
			fraction, digits := s.number(1, maxFractionDigits)
			micros = fraction * microsPerUnit[digits]
		}
	}
	if kind == row.ZonedTimestamp {
		// Every connection is in UTC.
		s.pair('+', 0, 0)
	}
	return second, micros, !s.failed && len(s.rest) == 0 && (day <= 28 || midnight.Day() == day)
}

// scanner reads the numbers of a date, and remembers whether any was amiss.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) skip(c byte) bool {
	found := len(s.rest) > 0 && s.rest[0] == c
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

func (s *scanner) number(minDigits, maxDigits int) (value, digits int) {
	for ; digits < min(maxDigits, len(s.rest)) && s.rest[digits]-'0' <= 9; digits++ {
		value = value*10 + int(s.rest[digits]-'0')
	}
	s.rest, s.failed = s.rest[digits:], s.failed || digits < minDigits
	return value, digits
}

// pair reads a separator and two digits.
func (s *scanner) pair(separator byte, lowest, highest int) int {
	separated := s.skip(separator)
	value, _ := s.number(2, 2)
	s.failed = s.failed || !separated || value < lowest || value > highest
	return value
}
