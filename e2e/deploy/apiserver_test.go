package deploy_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const (
	core = "/api/v1/namespaces/" + namespace
	apps = "/apis/apps/v1/namespaces/" + namespace
)

// An apiServer is a real kube-apiserver with its etcd. No controller, scheduler or kubelet runs.
type apiServer struct {
	t          *testing.T
	client     client
	url        string
	kubeconfig string
}

func startAPIServer(t *testing.T) apiServer {
	t.Helper()
	dir, token := t.TempDir(), rand.Text()
	store, peer, address := "http://"+freeAddress(t), "http://"+freeAddress(t), freeAddress(t)
	start(t, exec.Command(program(t, "kubernetes", "etcd"), "--data-dir="+dir+"/etcd", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer))
	host, port, _ := strings.Cut(address, ":")
	certificate, key := selfSigned(t, "localhost")
	certificateFile, keyFile := writeFile(t, dir, "tls.crt", certificate), writeFile(t, dir, "tls.key", key)
	server := start(t, exec.Command(program(t, "kubernetes", "kube-apiserver"), "--etcd-servers="+store,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--tls-cert-file="+certificateFile, "--tls-private-key-file="+keyFile,
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile, "--service-account-issuer=https://"+address,
		"--token-auth-file="+writeFile(t, dir, "tokens", token+",admin,admin,system:masters\n"), "--authorization-mode=RBAC",
		"--service-cluster-ip-range=10.0.0.0/24", "--allow-privileged"))
	api := apiServer{t, newClient(certificate, "localhost", token), "https://" + address, fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q, tls-server-name: localhost}}]
users: [{name: admin, user: {token: %s}}]
`, address, certificateFile, token)}
	await(t, func() error {
		if !server.Running() {
			t.Fatal("kube-apiserver has ended")
		}
		_, err := api.client.call(api.url+"/readyz", nil)
		return err
	})
	return api
}

func (a apiServer) get(path string) any {
	a.t.Helper()
	object, err := a.client.call(a.url+path, nil)
	testbed.Must(a.t, err)
	return as[any](a.t, json.RawMessage(object))
}

// create takes an object as JSON.
func (a apiServer) create(collection, format string, args ...any) error {
	_, err := a.client.call(a.url+collection, fmt.Appendf(nil, format, args...))
	return err
}

type client struct {
	*http.Client
	token string
}

func newClient(authority, serverName, token string) client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: serverName}, DisableKeepAlives: true}
	return client{&http.Client{Transport: transport, Timeout: time.Minute}, token}
}

// call is a POST if there is a body, or else a GET.
func (c client) call(url string, body []byte) ([]byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return answer, err
}

func selfSigned(t *testing.T, name string) (certificate, key string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testbed.Must(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	testbed.Must(t, err)
	encoded, err := x509.MarshalECPrivateKey(private)
	testbed.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}))
}

func freeAddress(t *testing.T) string {
	t.Helper()
	port, err := testbed.FreePort()
	testbed.Must(t, err)
	return net.JoinHostPort("127.0.0.1", fmt.Sprint(port))
}

// start runs a program until the test ends, and shows the end of its log if the test fails.
func start(t *testing.T, cmd *exec.Cmd) *testbed.Process {
	t.Helper()
	const shownBytes = 3000
	var log bytes.Buffer
	cmd.Stderr = &log
	process, err := testbed.StartProcess(cmd)
	testbed.Must(t, err)
	t.Cleanup(func() {
		if process.Kill(); t.Failed() {
			t.Logf("%s:\n%s", cmd.Path, log.Bytes()[max(0, log.Len()-shownBytes):])
		}
	})
	return process
}

func await(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}
