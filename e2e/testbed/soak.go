package testbed

import "os"

// Soaking reports whether the tests run under make soak, at their full length.
func Soaking() bool { return os.Getenv("CDC_SINKD_SOAK") != "" }

// Scale is short under make test, and long under make soak.
func Scale(short, long int) int {
	if Soaking() {
		return long
	}
	return short
}
