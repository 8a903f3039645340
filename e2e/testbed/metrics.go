package testbed

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// Metrics is the URL of a daemon's metrics page.
type Metrics string

// ServeMetrics makes the pipeline's later runs listen on a free loopback port.
func (p *Pipeline) ServeMetrics() (Metrics, error) {
	port, err := FreePort()
	if err != nil {
		return "", err
	}
	address := fmt.Sprint(loopback, ":", port)
	return Metrics("http://" + address + "/metrics"), p.Configure(Settings{"daemon/http.listen": address})
}

// Sum returns a metric's value, summed over its labels. It is an error if there is none.
func (m Metrics) Sum(name string) (float64, error) {
	response, err := (&http.Client{Timeout: 30 * time.Second}).Get(string(m))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	samples := regexp.MustCompile(`(?m)^`+name+`(?:\{.*\})? (\S+)$`).FindAllSubmatch(page, -1)
	if len(samples) == 0 {
		return 0, fmt.Errorf("%s answered %s without %s", m, response.Status, name)
	}
	var sum float64
	for _, sample := range samples {
		value, err := strconv.ParseFloat(string(sample[1]), 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}
