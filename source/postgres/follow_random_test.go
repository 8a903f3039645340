package postgres

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// author writes random statements for the table t. Few names and types make them collide.
type author struct {
	*rand.Rand
	// columns starts with the key.
	columns []authoredColumn
	labels  []string
	serial  int
	// partitions counts those made so far. It is 0 for a plain table.
	partitions int
	// costly says that a statement has changed values without logging them.
	costly bool
}

type authoredColumn struct{ name, kind string }

func pick[T any](a *author, from ...T) T { return from[a.IntN(len(from))] }

func (a *author) next() int {
	a.serial++
	return a.serial
}

func (a *author) freeName() string {
	for {
		name := string(rune('a' + a.IntN(len(a.columns)+2)))
		if !slices.ContainsFunc(a.columns, func(c authoredColumn) bool { return c.name == name }) {
			return name
		}
	}
}

func (a *author) value(c authoredColumn) string {
	switch {
	case a.IntN(5) == 0:
		return "NULL"
	case c.kind == "mood":
		return "'" + pick(a, a.labels...) + "'"
	case c.kind == "text" && a.IntN(4) == 0:
		return fmt.Sprintf("(SELECT string_agg(md5((g * %d)::text), '') FROM generate_series(1, 200) g)", a.next())
	default:
		return fmt.Sprintf("'%d'", a.next())
	}
}

func (a *author) write() string {
	key, c := a.columns[0].name, pick(a, a.columns[1:]...)
	some := fmt.Sprintf("%s %% 11 = %d", key, a.IntN(11))
	switch a.IntN(6) {
	case 0:
		return "DELETE FROM t WHERE " + some
	case 1:
		return fmt.Sprintf("UPDATE t SET %s = %d WHERE %[1]s = (SELECT min(%[1]s) FROM t)", key, a.next())
	case 2, 3:
		return fmt.Sprintf("UPDATE t SET %s = %s WHERE %s", c.name, a.value(c), some)
	default:
		names, values := key, fmt.Sprint(a.next()+1000*a.IntN(max(1, a.partitions)))
		for _, c := range a.columns[1:] {
			names, values = names+", "+c.name, values+", "+a.value(c)
		}
		return "INSERT INTO t (" + names + ") VALUES (" + values + ")"
	}
}

func (a *author) add(c authoredColumn, rest string) string {
	a.columns = append(a.columns, c)
	return fmt.Sprintf("ALTER TABLE t ADD %s %s %s", c.name, c.kind, rest)
}

func (a *author) addPartition() string {
	a.partitions++
	return fmt.Sprintf("CREATE TABLE p%d PARTITION OF t FOR VALUES FROM (%[1]d000) TO (%d000)", a.partitions-1, a.partitions)
}

// create makes a table that is plain, partitioned or has a generated column.
func (a *author) create(seed int) string {
	const table = "CREATE TYPE mood AS ENUM ('low', 'high'); CREATE TABLE t (a int PRIMARY KEY, b mood, c varchar(9), d text, e text"
	const rows = "; INSERT INTO t (a, b, c, d, e) SELECT g, 'low', g, -g, g * g FROM generate_series(1, 30) g"
	a.columns = []authoredColumn{{"a", "int"}, {"b", "mood"}, {"c", "varchar(9)"}, {"d", "text"}, {"e", "text"}}
	if seed%3 == 1 {
		return table + ") PARTITION BY RANGE (a); " + a.addPartition() + rows
	}
	generated := []string{2: ", twice int GENERATED ALWAYS AS (a * 2) STORED"}[seed%3]
	return table + generated + ")" + rows + "; ALTER TABLE t REPLICA IDENTITY " + pick(a, "DEFAULT", "FULL")
}

func (a *author) alter() string {
	i := 1 + a.IntN(len(a.columns)-1)
	c := &a.columns[i]
	switch n := a.IntN(28); {
	case n < 5:
		return a.add(authoredColumn{a.freeName(), pick(a, "text", "text", "int", "varchar(9)", "numeric(9, 2)", "mood")}, "")
	case n < 10 && len(a.columns) > 2:
		dropped := *c
		a.columns = slices.Delete(a.columns, i, i+1)
		if n < 7 {
			return "ALTER TABLE t DROP " + dropped.name + "; " + a.add(dropped, "")
		}
		return "ALTER TABLE t DROP " + dropped.name
	case n < 17:
		c = &a.columns[a.IntN(len(a.columns))]
		former := c.name
		c.name = a.freeName()
		return fmt.Sprintf("ALTER TABLE t RENAME %s TO %s", former, c.name)
	case n < 21:
		if wider, ok := map[string]string{"varchar(9)": "varchar(20)", "varchar(20)": "text", "numeric(9, 2)": "numeric(20, 2)"}[c.kind]; ok {
			c.kind = wider
		}
		return fmt.Sprintf("ALTER TABLE t ALTER %s TYPE %s", c.name, c.kind)
	case n < 23:
		return fmt.Sprintf("COMMENT ON COLUMN t.%s IS '%d'; ALTER TABLE t ALTER %[1]s SET DEFAULT NULL", c.name, a.next())
	case n < 24 && a.partitions > 0:
		a.costly = true
		return pick(a, "TRUNCATE t", fmt.Sprint("TRUNCATE p", a.IntN(a.partitions)))
	case n < 26 && a.partitions > 0:
		return a.addPartition()
	case n < 24:
		return "TRUNCATE t"
	case n < 26:
		return "CLUSTER t USING t_pkey"
	case n < 27:
		a.costly = true
		name := a.freeName()
		return a.add(authoredColumn{name, "int"}, pick(a, "DEFAULT 7", "DEFAULT random() * 99")+"; ALTER TABLE t ALTER "+name+" DROP DEFAULT")
	default:
		a.costly = true
		return fmt.Sprintf("ALTER TABLE t ALTER %s TYPE %s USING CASE WHEN %s %% 2 = 0 THEN %[1]s END", c.name, c.kind, a.columns[0].name)
	}
}

func (a *author) transaction() string {
	switch a.IntN(40) {
	case 0:
		return pick(a, "VACUUM FULL t", "VACUUM ANALYZE t")
	case 1:
		a.labels = append(a.labels, fmt.Sprint("l", a.next()))
		return "ALTER TYPE mood ADD VALUE '" + a.labels[len(a.labels)-1] + "'"
	case 2:
		i := a.IntN(len(a.labels))
		former := a.labels[i]
		a.labels[i], a.costly = fmt.Sprint("l", a.next()), true
		return fmt.Sprintf("ALTER TYPE mood RENAME VALUE '%s' TO '%s'", former, a.labels[i])
	}
	var statements []string
	for range 1 + a.IntN(3) {
		if a.IntN(4) == 0 {
			statements = append(statements, a.alter())
		} else {
			statements = append(statements, a.write())
		}
	}
	if a.IntN(8) == 0 {
		return "BEGIN; SAVEPOINT s; " + strings.Join(statements, "; ") + "; COMMIT"
	}
	return strings.Join(statements, "; ")
}

// TestRandomSchemaChangesSoak runs rounds of random transactions beside the stream or while it is
// stopped, and restarts it from earlier images. The replica must equal the table after each.
func TestRandomSchemaChangesSoak(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *testbed.Server) {
		cheap, needless := 0, map[string]int{}
		for seed := range testbed.Scale(3, 200) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				a := &author{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), labels: []string{"low", "high"}, serial: 30}
				r := newReplica(t, server, a.create(seed))
				for range testbed.Scale(6, 10) {
					a.costly, r.causes = false, nil
					r.playRound(a)
					if a.costly {
						continue
					}
					if cheap++; len(r.causes) > 0 {
						needless[r.causes[0]]++
					}
				}
			})
		}
		total := 0
		for _, count := range needless {
			total += count
		}
		t.Logf("%d of %d rounds that changed no values caused a copy: %v", total, cheap, needless)
		if total > cheap/3 {
			t.Error("that is too many")
		}
	})
}

func (r *replica) playRound(a *author) {
	script := make([]string, 1+a.IntN(8))
	for i := range script {
		script[i] = a.transaction()
	}
	live, restarts, image := a.IntN(2) == 0, a.IntN(2) == 0, a.Int()
	if r.Logf("live %t:\n%s", live, strings.Join(script, "\n")); !live {
		r.stop()
	}
	r.saved = r.saved[len(r.saved)-1:]
	var err error
	wake := make(chan struct{}, 1)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := 0; i < len(script) && err == nil; i++ {
			_, err = r.session.Query(script[i])
			if live {
				wake <- struct{}{}
			}
		}
		close(wake)
	}()
	for running := live; running; {
		r.step(wake)
		select {
		case <-done:
			running = false
		default:
		}
	}
	<-done
	if r.must(err); !live {
		r.restart(r.image)
	}
	if r.catchUp(); restarts {
		r.restart(r.saved[image%len(r.saved)])
		r.catchUp()
	}
}
