package codec

import (
	"strconv"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/internal/row"
)

const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 86_400
)

// clockTime is a time of day, or a TIME, whose hours run into the hundreds.
type clockTime struct {
	negative                     bool
	hour, minute, second, micros uint64
}

// dateTime is a date and time as the server holds it, which the calendar may lack.
type dateTime struct {
	year, month, day uint64
	clockTime
}

// epochDay returns false for a zero or invalid date.
func (d dateTime) epochDay() (int64, bool) {
	if d.month < 1 || d.month > 12 || d.day < 1 {
		return 0, false
	}
	midnight := time.Date(int(d.year), time.Month(d.month), int(d.day), 0, 0, 0, 0, time.UTC)
	return midnight.Unix() / secondsPerDay, d.day <= 28 || midnight.Day() == int(d.day)
}

func (f *field) appendDateTime(to *row.Vector, d dateTime) error {
	day, valid := d.epochDay()
	switch {
	case !valid:
		to.AppendAbsent(row.Null)
		return errInvalidDate
	case f.Kind == Date:
		to.AppendInt(day)
	default:
		seconds := day*secondsPerDay + int64(d.hour*3600+d.minute*60+d.second)
		to.AppendInt(seconds*microsPerSecond + int64(d.micros))
	}
	return nil
}

// appendInstant takes a TIMESTAMP, of which the epoch itself is the zero value.
func appendInstant(to *row.Vector, seconds, micros uint64) error {
	if seconds == 0 && micros == 0 {
		to.AppendAbsent(row.Null)
		return errInvalidDate
	}
	to.AppendInt(int64(seconds*microsPerSecond + micros))
	return nil
}

func (f *field) appendTime(to *row.Vector, t clockTime) {
	to.Data = t.appendText(to.Data, f.Scale)
	to.EndBytes()
}

func (t clockTime) appendText(to []byte, fractionDigits int) []byte {
	if t.negative {
		to = append(to, '-')
	}
	if t.hour < 10 {
		to = append(to, '0')
	}
	to = strconv.AppendUint(to, t.hour, 10)
	to = appendDigits(append(to, ':'), t.minute, 2)
	to = appendDigits(append(to, ':'), t.second, 2)
	if fractionDigits == 0 {
		return to
	}
	return appendDigits(append(to, '.'), t.micros/microsPerUnit(fractionDigits), fractionDigits)
}

func (d dateTime) appendDateText(to []byte) []byte {
	to = appendDigits(to, d.year, 4)
	to = appendDigits(append(to, '-'), d.month, 2)
	return appendDigits(append(to, '-'), d.day, 2)
}

func microsPerUnit(fractionDigits int) uint64 { return powersOfTen[maxFractionDigits-fractionDigits] }

// The formats since MySQL 5.6 are bit fields followed by a fraction of two digits a byte.

func fractionSize(fractionDigits int) int { return (fractionDigits + 1) / 2 }

func unpackFraction(cell []byte) uint64 { return bigEndian(cell) * microsPerUnit(2*len(cell)) }

func unpackDate(cell []byte) dateTime {
	bits := littleEndian(cell)
	return dateTime{year: bits >> 9, month: bits >> 5 & 15, day: bits & 31}
}

func unpackDateTime(cell []byte) dateTime {
	const signBit = 1 << 39
	return dateTimeFromBits(bigEndian(cell[:5])&^signBit, unpackFraction(cell[5:]))
}

func dateTimeFromBits(bits, micros uint64) dateTime {
	months := bits >> 22
	return dateTime{months / 13, months % 13, bits >> 17 & 31, clockFromBits(bits&(1<<17-1), micros)}
}

func clockFromBits(bits, micros uint64) clockTime {
	return clockTime{hour: bits >> 12, minute: bits >> 6 & 63, second: bits & 63, micros: micros}
}

// unpackTime reads the bit fields and the fraction as one number, offset by half its range.
func unpackTime(cell []byte) clockTime {
	fractionBytes := len(cell) - 3
	bits, negative := magnitude(int64(bigEndian(cell)) - 1<<(8*len(cell)-1))
	fraction := bits & (1<<(8*fractionBytes) - 1)
	t := clockFromBits(bits>>(8*fractionBytes), fraction*microsPerUnit(2*fractionBytes))
	t.negative = negative
	return t
}

func magnitude(value int64) (_ uint64, negative bool) {
	if value < 0 {
		return uint64(-value), true
	}
	return uint64(value), false
}

// The older formats are little-endian decimal numbers such as 20240131235959. MariaDB 5.3
// gave them fractions, as big-endian counts of the smallest unit.

var (
	oldTimeSizes     = [maxFractionDigits + 1]int{3, 4, 4, 5, 5, 5, 6}
	oldDateTimeSizes = [maxFractionDigits + 1]int{8, 6, 6, 7, 7, 7, 8}
)

func unpackOldTimestamp(cell []byte, fractionDigits int) (seconds, micros uint64) {
	if fractionDigits == 0 {
		return littleEndian(cell), 0
	}
	return bigEndian(cell[:4]), bigEndian(cell[4:]) * microsPerUnit(fractionDigits)
}

func unpackOldDateTime(cell []byte, fractionDigits int) dateTime {
	if fractionDigits == 0 {
		digits := littleEndian(cell)
		date := digits / 1e6
		return dateTime{date / 1e4, date / 100 % 100, date % 100, clockFromDigits(digits % 1e6)}
	}
	const microsPerDay = secondsPerDay * microsPerSecond
	micros := bigEndian(cell) * microsPerUnit(fractionDigits)
	days := micros / microsPerDay
	return dateTime{days / 32 / 13, days / 32 % 13, days % 32, clockFromMicros(micros % microsPerDay)}
}

func unpackOldTime(cell []byte, fractionDigits int) (t clockTime) {
	if fractionDigits == 0 {
		digits, negative := magnitude(int64(littleEndian(cell)<<40) >> 40)
		t = clockFromDigits(digits)
		t.negative = negative
		return t
	}
	const zeroPoint = 839 * 3600 * microsPerSecond
	micros, negative := magnitude(int64(bigEndian(cell)*microsPerUnit(fractionDigits)) - zeroPoint)
	t = clockFromMicros(micros)
	t.negative = negative
	return t
}

func clockFromDigits(digits uint64) clockTime {
	return clockTime{hour: digits / 1e4, minute: digits / 100 % 100, second: digits % 100}
}

func clockFromMicros(micros uint64) clockTime {
	seconds := micros / microsPerSecond
	return clockTime{hour: seconds / 3600, minute: seconds / 60 % 60, second: seconds % 60, micros: micros % microsPerSecond}
}
