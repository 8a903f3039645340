package testbed

import (
	"fmt"
	"math"
)

// Series returns a derived table, for a FROM clause, whose column i runs from 1 to n.
// It is a product because the servers limit a recursion to 1,000 steps.
func Series(n int) string {
	side := int(math.Ceil(math.Sqrt(float64(n))))
	return fmt.Sprintf(`(WITH RECURSIVE side (j) AS (SELECT 0 UNION ALL SELECT j + 1 FROM side WHERE j + 1 < %[1]d)
		SELECT a.j * %[1]d + b.j + 1 AS i FROM side a, side b WHERE a.j * %[1]d + b.j < %[2]d) AS series`, side, n)
}
