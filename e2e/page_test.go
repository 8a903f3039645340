package e2e_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

var screenshot = flag.String("screenshot", "", "save a picture of the status page in this file")

func startBrowser(t *testing.T) context.Context {
	programs, err := testbed.Fetch("chromium")
	testbed.Must(t, err)
	ctx, stopWaiting := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(stopWaiting)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(filepath.Join(programs, "bin", "chromium")), chromedp.WindowSize(1200, 900), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}

func TestStatusPageShowsEveryTable(t *testing.T) {
	t.Parallel()
	const hostile = `<img src=x onerror="window.hacked=1">`
	browser := startBrowser(t)
	// MyISAM makes the tables quickly.
	tables := testbed.Scale(200, 1000)
	streaming := fmt.Sprint(tables-2, " streaming")
	script := strings.Builder{}
	script.WriteString(notesTable + "CREATE TABLE `" + hostile + "` (n INT);")
	for i := range tables - 3 {
		fmt.Fprintf(&script, "CREATE TABLE orders_%03d (id INT PRIMARY KEY) ENGINE MyISAM;", i)
	}
	c := newCluster(newMirror(t, startShop(t, testbed.MariaDB, script.String()), testbed.Settings{
		"daemon/checkpoint.interval": "1s", "daemon/copy.max-rows-per-second": "2000",
	}))
	c.up(c.Nodes...)
	leader, shown := c.leader(), c.Nodes[0]
	if shown == leader {
		shown = c.Nodes[1]
	}

	run := func(actions ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		c.must(chromedp.Do(browser, actions...))
	}
	// await holds a script's value to some text, while rows flow.
	await := func(script, want string) {
		t.Helper()
		c.must(c.Await(func() error {
			c.exec("UPDATE notes SET body = LEFT(UUID(), 8)")
			time.Sleep(200 * time.Millisecond)
			got, err := chromedp.Run(browser, chromedp.Evaluate[string]("String("+script+")"))
			if err == nil && !strings.Contains(got, want) {
				err = fmt.Errorf("%s is %q, want %q", script, got, want)
			}
			return err
		}))
	}
	text := func(selector string) string { return "document.querySelector('" + selector + "')?.innerText" }
	const rows = "document.querySelectorAll('#tables tr').length + ' rows'"

	run(chromedp.Navigate("http://" + shown.HTTP + "/"))
	await(text("#counts"), "1 parked · "+streaming)
	c.exec("CREATE TABLE order_lines (id INT PRIMARY KEY) SELECT i AS id FROM " + testbed.Series(300_000) + "; ANALYZE TABLE order_lines")
	await(rows, fmt.Sprint(tables, " rows"))
	await("document.querySelector('#tables tr:nth-child(2) progress').value > 0.02", "true")
	await(text("#tables tr:nth-child(2) .details"), " of about ")
	await(text("#tables .source"), "shop."+hostile)
	await(text("#tables .fix"), "Fix: add one")
	await(text("#members .leader"), leader.Name+" leads")
	await(text("#members"), shown.Name+" (this node)")
	await("/^[1-9]/.test("+text("#rate")+") && /^[0-9.]+ s$/.test("+text("#lag")+")", "true")
	await("[...document.querySelectorAll('path')].every(line => line.getAttribute('d').includes('L'))", "true")
	await("window.hacked === undefined && document.images.length === 0", "true")
	await("performance.getEntriesByType('resource').every(r => r.name.startsWith(location.origin))", "true")
	if *screenshot != "" {
		picture, err := chromedp.Run(browser, chromedp.CaptureScreenshot())
		c.must(err)
		c.must(os.WriteFile(*screenshot, picture, 0o600))
	}

	run(chromedp.SendKeys(chromedp.CSS("#search"), "ORDERS_09 stream"))
	await("'only ' + "+rows, "only 10 rows")
	run(chromedp.SendKeys(chromedp.CSS("#search"), " nothing"))
	await("document.querySelector('#none').hidden", "false")

	c.must(shown.Kill())
	await(text("#problem"), "does not answer")

	// A daemon with a token shows nothing until it is typed.
	c.must(c.Configure(testbed.Settings{"daemon/http.token": "open-sesame"}))
	c.up(shown)
	run(chromedp.Reload(), chromedp.SendKeys(chromedp.CSS("#token"), "open-sesame\r", chromedp.NodeVisible))
	await(text("#counts"), streaming)
}
