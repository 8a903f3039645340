package e2e_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// An s3Lake is reached through its proxy.
type s3Lake struct {
	lake
	*testbed.HTTPProxy
}

func startS3Lake(t testing.TB, kind string) s3Lake {
	t.Helper()
	l := s3LakeOn(t, testbed.StartS3(t, kind))
	if kind == testbed.SeaweedFS { // it keeps racing puts waiting for seconds
		l.properties["s3.connection.timeout"] = "10s"
	}
	return l
}

func s3LakeOn(t testing.TB, server *testbed.S3Server) s3Lake {
	t.Helper()
	proxy := testbed.StartHTTPProxy(t, server.Endpoint)
	properties := testbed.S3Properties(proxy.URL)
	properties["s3.connection.timeout"] = "3s"
	return s3Lake{HTTPProxy: proxy, lake: lake{
		location:   "s3://" + server.Bucket + "/ods",
		properties: properties, direct: testbed.S3Properties(server.Endpoint), readerOptions: server.ReaderOptions(),
		trouble: func() func() {
			faults := slices.Collect(maps.Values(testbed.S3Faults))
			if testbed.Soaking() {
				faults = append(slices.Repeat(faults, 8), testbed.Hang, testbed.AfterEffect(testbed.Hang))
			}
			var struck atomic.Int64
			proxy.Meddle(testbed.Sometimes(0.05, &struck, faults...))
			return func() {
				proxy.Meddle(nil)
				if t.Logf("%d faults in %d requests", struck.Load(), proxy.Requests.Load()); struck.Load() == 0 {
					t.Error("no fault has struck")
				}
			}
		},
	}}
}

// onEachS3 gives each kind of server another source.
func onEachS3(t *testing.T, test func(t *testing.T, flavor testbed.Flavor, l s3Lake)) {
	t.Helper()
	t.Parallel()
	for i, kind := range testbed.S3Kinds() {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, []testbed.Flavor{testbed.MariaDB, testbed.Postgres}[i], startS3Lake(t, kind))
		})
	}
}

func TestS3MirrorsThroughKillsAndFaults(t *testing.T) {
	onEachS3(t, func(t *testing.T, flavor testbed.Flavor, l s3Lake) {
		m, bank := mirrorThroughFaults(t, flavor, l.lake)
		bank.audit(m)
	})
}

func TestS3ClusterSurvivesFaultsSoak(t *testing.T) {
	if !testbed.Soaking() {
		t.Skip("only under make soak")
	}
	onEachS3(t, func(t *testing.T, flavor testbed.Flavor, l s3Lake) {
		defer l.trouble()()
		weatherStorm(t, flavor, func(s *storm, m *mirror) {
			m.moveToLake(l.lake)
			s.breakWarehouse = func() (func(), func(testbed.LiveStatus) bool) {
				l.Meddle(testbed.S3Faults["500"])
				return func() { l.trouble() }, func(s testbed.LiveStatus) bool { return strings.Contains(s.Problem, "answered 500") }
			}
		})
	})
}

func TestS3AsItsOperatorMeetsIt(t *testing.T) {
	t.Parallel()
	l := startS3Lake(t, testbed.MinIO)
	m := newMirror(t, startShop(t, testbed.Postgres, notesTable), testbed.Settings{
		"daemon/checkpoint.interval":                      "100ms",
		"sink/table.properties.snapshot.num-retained.min": "1", "sink/table.properties.snapshot.num-retained.max": "1",
	})
	m.moveToLake(l.lake)
	var leaked atomic.Bool
	watchForKeys := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body) // the server refuses one that is cut short
		if bytes.Contains(body, []byte(testbed.S3SecretKey)) || bytes.Contains(body, []byte(testbed.S3AccessKey)) {
			leaked.Store(true)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, r)
	}
	l.Meddle(watchForKeys)

	m.must(m.Configure(testbed.Settings{"sink/catalog.properties.s3.secret-key": "wrong-" + testbed.S3SecretKey}))
	for _, verb := range []string{"check", "run", "status", "tables"} {
		result := m.expectExit(testbed.ExitFailed, verb, m.File)
		if said := string(result.Stdout) + string(result.Stderr); !strings.Contains(said, "s3.secret-key") || strings.Contains(said, testbed.S3SecretKey) {
			t.Errorf("want the fix and no secret, but %s", result)
		}
	}
	m.must(m.Configure(l.settings()))
	m.expectExit(testbed.ExitDone, "check", m.File)

	metrics := m.serveMetrics()
	daemon := m.startDaemon()
	m.awaitStreaming(daemon)
	m.awaitMetric(daemon, metrics, "cdc_sinkd_store_requests_total", 10)
	m.expectExit(testbed.ExitDone, "pause", m.File, "public.notes")
	m.expectExit(testbed.ExitDone, "resume", m.File, "public.notes")
	m.expectExit(testbed.ExitDone, "verify", m.File)

	// With no lock to be had, a daemon on another host learns of this one by asking.
	other := m.File + ".other.yaml"
	text, err := os.ReadFile(m.File)
	m.must(err)
	m.must(os.WriteFile(other, bytes.ReplaceAll(text, []byte(m.StateDir), []byte(filepath.Join(m.Dir, "other"))), 0o600))
	assertExplains(t, m.expectExit(testbed.ExitFailed, "run", other), "another daemon is already running")
	assertExplains(t, m.expectExit(testbed.ExitFailed, "teardown", other), "a daemon is running")

	// A file that cannot be read for a while is not lost, so its table is not copied again.
	var refused atomic.Int64
	l.Meddle(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".parquet") {
			refused.Add(1)
			testbed.S3Refusal(http.StatusBadRequest, "ExpiredToken", "")(w, r, server)
		} else {
			watchForKeys(w, r, server)
		}
	})
	for i := 0; refused.Load() == 0; i++ { // until a compaction reads
		m.exec(fmt.Sprintf("UPDATE notes SET body = '%d'", i))
		if time.Sleep(100 * time.Millisecond); i == 1000 {
			t.Fatal("no data file was read")
		}
	}
	l.Meddle(watchForKeys)
	m.awaitEqual(daemon, "notes")

	// A daemon that starts in an outage waits for the store, unless it has never reached it.
	m.crash(daemon)
	l.Meddle(testbed.S3Faults["500"])
	assertExplains(t, m.expectExit(testbed.ExitFailed, "run", other), "answered 500")
	refused.Store(0)
	l.Meddle(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		refused.Add(1)
		testbed.S3Faults["500"](w, r, server)
	})
	daemon = m.startDaemon()
	m.must(daemon.Await(func() error {
		if n := refused.Load(); n <= 10 { // the store's client makes 5 attempts of its own
			return fmt.Errorf("only %d requests came", n)
		}
		return nil
	}))
	l.Meddle(watchForKeys)
	m.exec("UPDATE notes SET body = 'after an outage' WHERE id = 1")
	m.awaitEqual(daemon, "notes")

	// A daemon that takes a dead one's state folder knows that it is gone, and holds no snapshots back.
	m.crash(daemon)
	m.exec("UPDATE notes SET body = 'after a crash' WHERE id = 1")
	m.catchUp()
	if kept := m.snapshots("notes"); len(kept) != 1 || kept[0] == 1 {
		t.Errorf("the snapshots %v are kept, want only the latest", kept)
	}
	m.assertEqual("notes")
	m.assertCopiedOnce()
	if leaked.Load() {
		t.Error("a key was written to the warehouse")
	}

	l.Meddle(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("If-None-Match") != "" {
			testbed.S3Refusal(http.StatusNotImplemented, "NotImplemented", "")(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	m.exec("UPDATE notes SET body = 'with no guard' WHERE id = 1")
	assertLogged(t, m.catchUp(), "does not honour conditional puts")
	m.assertEqual("notes")
	newCluster(m)
	assertExplains(t, m.expectExit(testbed.ExitFailed, "run", m.File), "remove daemon.cluster")
}

// BenchmarkS3Checkpoint times checkpoints of 100 changed tables, from the barrier until all are
// published, while each request takes 50 ms more. Run it with -benchtime 12x, which includes compactions.
func BenchmarkS3Checkpoint(b *testing.B) {
	const tables, roundTrip = 100, 50 * time.Millisecond
	var create, change strings.Builder
	for i := range tables {
		fmt.Fprintf(&create, "CREATE TABLE t%d (id INT PRIMARY KEY, n INT); INSERT INTO t%[1]d VALUES (1, 0), (2, 0);\n", i)
		fmt.Fprintf(&change, "UPDATE t%d SET n = n + 1 WHERE id = 1;\n", i)
	}
	source, l := testbed.Start(b, testbed.MariaDB), startS3Lake(b, testbed.MinIO)
	source.Exec(b, "CREATE DATABASE shop; USE shop;\n"+create.String())
	p, err := testbed.NewPipeline(binary, b.TempDir(), source, l.settings())
	testbed.Must(b, err)
	testbed.Must(b, p.Configure(testbed.Settings{"daemon/checkpoint.interval": "1s"}))
	testbed.Must(b, p.CatchUp())

	l.Meddle(testbed.Delay(roundTrip))
	metrics, err := p.ServeMetrics()
	testbed.Must(b, err)
	began := time.Now()
	daemon, err := p.Start("run", p.File)
	testbed.Must(b, err)
	defer daemon.Kill()
	read := func(name string) float64 {
		value, _ := metrics.Sum("cdc_sinkd_" + name) // 0 until the daemon serves it
		return value
	}
	settle := func(rows int) {
		testbed.Must(b, daemon.Await(func() error {
			time.Sleep(200 * time.Millisecond)
			if lag := read("lag_seconds"); read("rows_total") < float64(rows) || read("commit_duration_seconds_count") == 0 || !(lag < 1) {
				return fmt.Errorf("the lag is %v", lag)
			}
			return nil
		}))
	}
	settle(0)
	restart := time.Since(began)

	var took []float64
	requests := l.Requests.Load()
	for b.Loop() {
		seconds, count := read("commit_duration_seconds_sum"), read("commit_duration_seconds_count")
		source.Exec(b, "USE shop; BEGIN;\n"+change.String()+"COMMIT;")
		testbed.Must(b, daemon.Await(func() error {
			if time.Sleep(100 * time.Millisecond); read("commit_duration_seconds_count") == count {
				return errors.New("no checkpoint has ended")
			}
			return nil
		}))
		took = append(took, (read("commit_duration_seconds_sum")-seconds)/roundTrip.Seconds())
		time.Sleep(2 * time.Second) // for a checkpoint that only finishes compactions to begin
		settle(len(took) * tables)
	}
	b.Logf("round trips: %.0f", took)
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2], "median-round-trips")
	b.ReportMetric(took[len(took)-1], "worst-round-trips")
	b.ReportMetric(float64(l.Requests.Load()-requests)/float64(len(took)*tables), "requests/table")
	b.ReportMetric(restart.Seconds(), "restart-seconds")
	b.ReportMetric(0, "ns/op")
}
