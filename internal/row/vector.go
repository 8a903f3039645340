package row

import "slices"

// State says whether an entry holds a value.
type State uint8

// The states of an entry.
const (
	Present State = iota
	Null
	// Missing marks a value that the source's log left out, which is not the same as NULL.
	Missing
	// Derived marks a generated value that can be computed once the row has no Missing one.
	Derived
	// Unknown marks a value that may have changed, though the log does not say to what.
	Unknown
)

// Vector is one column of a batch. An entry that is not Present holds 0 or no bytes.
type Vector struct {
	Type   Type
	States []State
	// Ints has the values unless Type.Variable.
	Ints []int64
	// Ends and Data have them otherwise: entry i is Data[Ends[i-1]:Ends[i]].
	Ends []uint32
	Data []byte
}

// Len counts the entries.
func (v *Vector) Len() int { return len(v.States) }

// AppendInt adds a value of a type that is held in Ints.
func (v *Vector) AppendInt(value int64) {
	v.States = append(v.States, Present)
	v.Ints = append(v.Ints, value)
}

// AppendBytes adds a copy of a value of a variable type.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	v.EndBytes()
}

// EndBytes adds the value that the caller has just appended to Data.
func (v *Vector) EndBytes() {
	v.States = append(v.States, Present)
	v.Ends = append(v.Ends, uint32(len(v.Data)))
}

// AppendAbsent adds an entry that is not Present.
func (v *Vector) AppendAbsent(state State) {
	v.States = append(v.States, state)
	if v.Type.Variable() {
		v.Ends = append(v.Ends, uint32(len(v.Data)))
	} else {
		v.Ints = append(v.Ints, 0)
	}
}

// Bytes returns entry i of a variable type, without copying it.
func (v *Vector) Bytes(i int) []byte {
	if i == 0 {
		return v.Data[:v.Ends[0]]
	}
	return v.Data[v.Ends[i-1]:v.Ends[i]]
}

// Truncate keeps the first n entries, and the memory.
func (v *Vector) Truncate(n int) {
	v.States = v.States[:n]
	if !v.Type.Variable() {
		v.Ints = v.Ints[:n]
		return
	}
	v.Ends = v.Ends[:n]
	if n == 0 {
		v.Data = v.Data[:0]
	} else {
		v.Data = v.Data[:v.Ends[n-1]]
	}
}

func (v *Vector) grow(entries, dataBytes int) {
	v.States = slices.Grow(v.States, entries)
	if v.Type.Variable() {
		v.Ends = slices.Grow(v.Ends, entries)
		v.Data = slices.Grow(v.Data, dataBytes)
	} else {
		v.Ints = slices.Grow(v.Ints, entries)
	}
}

// AppendRange copies the entries start to end-1 of from, which must be at least one.
func (v *Vector) AppendRange(from *Vector, start, end int) {
	v.States = append(v.States, from.States[start:end]...)
	if !v.Type.Variable() {
		v.Ints = append(v.Ints, from.Ints[start:end]...)
		return
	}
	var first uint32
	if start > 0 {
		first = from.Ends[start-1]
	}
	shift := uint32(len(v.Data)) - first
	for _, valueEnd := range from.Ends[start:end] {
		v.Ends = append(v.Ends, valueEnd+shift)
	}
	v.Data = append(v.Data, from.Data[first:from.Ends[end-1]]...)
}

// AppendFrom adds a copy of entry i of a vector of the same type.
func (v *Vector) AppendFrom(from *Vector, i int) { v.AppendRange(from, i, i+1) }

func (v *Vector) appendRows(from *Vector, rows []uint32) {
	for _, i := range rows {
		v.States = append(v.States, from.States[i])
	}
	if !v.Type.Variable() {
		for _, i := range rows {
			v.Ints = append(v.Ints, from.Ints[i])
		}
		return
	}
	for _, i := range rows {
		v.Data = append(v.Data, from.Bytes(int(i))...)
		v.Ends = append(v.Ends, uint32(len(v.Data)))
	}
}

func (v *Vector) appendRefs(batches []*Batch, column int, refs []Ref) {
	if !v.Type.Variable() {
		for _, ref := range refs {
			from := &batches[ref.Batch].Columns[column]
			v.States = append(v.States, from.States[ref.Row])
			v.Ints = append(v.Ints, from.Ints[ref.Row])
		}
		return
	}
	for _, ref := range refs {
		from := &batches[ref.Batch].Columns[column]
		v.States = append(v.States, from.States[ref.Row])
		v.Data = append(v.Data, from.Bytes(int(ref.Row))...)
		v.Ends = append(v.Ends, uint32(len(v.Data)))
	}
}
