package codec

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/hex"
	"io"
	"net/netip"
	"slices"
	"strconv"
)

// The types that MariaDB adds to a table map.
const (
	typeCompressedBlob    = 140
	typeCompressedVarchar = 141
)

// appendPluginText writes a UUID, INET4 or INET6, which the log holds without trailing zeros.
func appendPluginText(to []byte, kind Kind, cell []byte) []byte {
	var value [16]byte
	copy(value[:], cell)
	switch kind {
	case UUID:
		for _, part := range [...][]byte{value[:4], value[4:6], value[6:8], value[8:10]} {
			to = append(hex.AppendEncode(to, part), '-')
		}
		return hex.AppendEncode(to, value[10:])
	case Inet4:
		return netip.AddrFrom4([4]byte(value[:])).AppendTo(to)
	default:
		return appendInet6(to, value)
	}
}

// appendInet6 departs from RFC 5952 where the server does: a lone zero group is shortened
// too, and ::1.2.3.4 keeps its dots.
func appendInet6(to []byte, address [16]byte) []byte {
	var groups [8]uint16
	gapStart, gapLength, zeros := -1, 0, 0
	for i := range groups {
		if groups[i] = binary.BigEndian.Uint16(address[2*i:]); groups[i] != 0 {
			zeros = 0
		} else if zeros++; zeros > gapLength {
			gapStart, gapLength = i+1-zeros, zeros
		}
	}
	dotted := gapStart == 0 && (gapLength == 6 || gapLength == 5 && groups[5] == 0xFFFF)
	for i := 0; i < len(groups); i++ {
		if i == gapStart {
			to = append(to, "::"...)
			i += gapLength - 1
			continue
		}
		if i > 0 && i != gapStart+gapLength {
			to = append(to, ':')
		}
		if i == 6 && dotted {
			return netip.AddrFrom4([4]byte(address[12:])).AppendTo(to)
		}
		to = strconv.AppendUint(to, uint64(groups[i]), 16)
	}
	return to
}

// inflater reads the values of COMPRESSED columns.
type inflater struct {
	input  bytes.Reader
	reader io.ReadCloser
	output []byte
}

// inflate returns bytes that are valid until the next call. A cell's first byte is 0 if the
// rest is stored as it is. Otherwise it has the method, whether the zlib wrapper is left
// out, and the size of the length that follows.
func (z *inflater) inflate(cell []byte) ([]byte, error) {
	const (
		methodZlib, noWrapper, lengthMask = 8, 8, 7
		wrapperHeaderBytes                = 2
		maxDeflateRatio                   = 1032
	)
	if len(cell) == 0 || cell[0] == 0 {
		return cell[min(1, len(cell)):], nil
	}
	lengthEnd := 1 + int(cell[0]&lengthMask)
	streamStart := lengthEnd
	if cell[0]&noWrapper == 0 {
		streamStart += wrapperHeaderBytes
	}
	if cell[0]>>4 != methodZlib || streamStart > len(cell) {
		return nil, errMalformed
	}
	length := bigEndian(cell[1:lengthEnd])
	if length > maxDeflateRatio*uint64(len(cell)) {
		return nil, errMalformed
	}
	z.input.Reset(cell[streamStart:])
	if z.reader == nil {
		z.reader = flate.NewReader(&z.input)
	} else if err := z.reader.(flate.Resetter).Reset(&z.input, nil); err != nil {
		return nil, err
	}
	z.output = slices.Grow(z.output[:0], int(length))[:length]
	if _, err := io.ReadFull(z.reader, z.output); err != nil {
		return nil, errMalformed
	}
	return z.output, nil
}
