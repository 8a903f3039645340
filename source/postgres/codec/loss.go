package codec

// losses is a set of ways in which a value was not kept as it is.
type losses uint8

const (
	lostNaN losses = 1 << iota
	lostRange
	lostDimensions
	lostBounds
)

// lossCauses has an entry for each bit of losses, lowest first.
var lossCauses = [...]string{
	"a numeric NaN becomes NULL",
	"a date that is infinite or outside the years 1 to 9999 is clamped to that range",
	"an array of several dimensions is flattened",
	"an array that does not start at 1 loses its bounds",
}
