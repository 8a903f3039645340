package row

// AppendFrom adds a copy of entry i of a vector of the same type.
func (v *Vector) AppendFrom(from *Vector, i int) { v.AppendRange(from, i, i+1) }
