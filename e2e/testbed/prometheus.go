package testbed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Prometheus is a real server that scrapes and evaluates twice a second.
type Prometheus struct{ address string }

// StartPrometheus starts one for the test. jobs has the addresses to scrape under each name.
func StartPrometheus(t testing.TB, rules string, jobs map[string][]string) Prometheus {
	t.Helper()
	programs, err := Fetch("prometheus")
	Must(t, err)
	address, err := steadyAddress()
	Must(t, err)
	config := "global: {scrape_interval: 500ms, evaluation_interval: 500ms}\nrule_files: [rules.yaml]\nscrape_configs:\n"
	for job, targets := range jobs {
		config += fmt.Sprintf("  - {job_name: %s, static_configs: [{targets: ['%s']}]}\n", job, strings.Join(targets, "', '"))
	}
	dir := t.TempDir()
	Must(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600))
	Must(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rules), 0o600))
	cmd := exec.Command(filepath.Join(programs, "bin", "prometheus"),
		"--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address="+address, "--log.level=error")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	process, err := StartProcess(cmd)
	Must(t, err)
	t.Cleanup(process.Kill)
	return Prometheus{address}
}

// Query returns an instant query's values, but for NaN.
func (p Prometheus) Query(query string) (values []string, err error) {
	response, err := (&http.Client{Timeout: 30 * time.Second}).PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != "" {
		return nil, fmt.Errorf("query %s: %s %s", query, response.Status, answer.Error)
	}
	for _, sample := range answer.Data.Result {
		if value := strings.Trim(string(sample.Value[1]), `"`); value != "NaN" {
			values = append(values, value)
		}
	}
	return values, nil
}
