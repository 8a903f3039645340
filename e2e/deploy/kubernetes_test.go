package deploy_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const statefulSet = apps + "/statefulsets/shop-cdc-sinkd"

func TestHelmInstallsAndUpgradesAWorkingClusterSoak(t *testing.T) {
	soakOnly(t)
	binary, err := testbed.Build(t.TempDir())
	testbed.Must(t, err)
	source, api, token := startShop(t), startAPIServer(t), rand.Text()
	const serverName = "shop-cdc-sinkd." + namespace + ".svc"
	certificate, key := selfSigned(t, serverName)
	api.prepareNamespace(map[string]map[string]string{
		"db":   {"password": testbed.Password, "user": testbed.User},
		"keys": {"cluster": rand.Text() + "\n", "token": token + "\n"},
		"web":  {"tls.crt": certificate, "tls.key": key},
	})
	file := strings.NewReplacer("hostname: db", fmt.Sprintf("hostname: %s\n  port: %d", source.Host, source.Port),
		"username: cdc", "username: ${file:/etc/secrets/db/user}", "./warehouse", "/warehouse/ods").Replace(shopFile) + "daemon:\n  checkpoint.interval: 200ms\n"
	firstFile := strings.Replace(file, `shop.\.*`, "shop.orders", 1)
	// These two kinds are the Prometheus Operator's, which is not installed.
	threeNodes := []string{"upgrade", "shop", chart, everything, "--set", "monitoring.serviceMonitor=false,monitoring.prometheusRule=false"}

	_, err = helm(t, api.kubeconfig, firstFile, "install", "shop", chart)
	testbed.Must(t, err)
	api.admitPods("?dryRun=All")
	_, err = helm(t, api.kubeconfig, firstFile, append(threeNodes, "--set", "warehouse.existingClaim=shop-cdc-sinkd-warehouse")...)
	assertRefused(t, err, "which is ReadWriteOnce")
	_, err = helm(t, api.kubeconfig, firstFile, threeNodes...)
	testbed.Must(t, err)
	if claim := api.get(core + "/persistentvolumeclaims/shop-cdc-sinkd-warehouse"); at(claim, "metadata deletionTimestamp") != nil {
		t.Error("the upgrade deleted the first warehouse")
	}

	before, pods := api.get(statefulSet), api.admitPods("")
	privileged := strings.Replace(string(toJSON(t, at(before, "spec template spec"))), `"allowPrivilegeEscalation":false`, `"privileged":true`, 1)
	assertRefused(t, api.create(core+"/pods", `{"metadata": {"name": "privileged"}, "spec": %s}`, privileged), `violates PodSecurity \"restricted`)

	h := host{api, binary, t.TempDir(), newClient(certificate, serverName, ""), map[string]string{}}
	for _, p := range pods {
		h.register(t, p)
	}
	// Each is ready before the next starts, the first without a leader.
	var nodes []runningPod
	for _, p := range pods {
		nodes = append(nodes, h.run(t, p))
	}
	warehouse := &testbed.Pipeline{Binary: binary, Warehouse: filepath.Join(h.claims, "shared", "ods")}
	awaitMirrored := func(table string) {
		t.Helper()
		await(t, func() error { _, err := warehouse.Verify(source, "shop", table); return err })
	}
	awaitMirrored("orders")
	_, err = h.prober.call("https://"+nodes[0].ports["http"]+"/metrics", nil)
	assertRefused(t, err, "401")

	operator := newClient(certificate, serverName, token)
	leader, _ := awaitLeader(t, operator, nodes)
	nodes[leader].Kill()
	source.ExecIn(t, "shop", "UPDATE orders SET note = 'after a failover' WHERE id = 1")
	awaitMirrored("orders")
	nodes[leader] = h.run(t, pods[leader])

	_, err = helm(t, api.kubeconfig, file, threeNodes...)
	testbed.Must(t, err)
	if at(api.get(statefulSet), checksum) == at(before, checksum) {
		t.Error("a new pipeline file would not restart the pods")
	}
	for i := range slices.Backward(nodes) {
		nodes[i].terminate(t)
		source.ExecIn(t, "shop", fmt.Sprintf("INSERT INTO orders VALUES (%d, 1.5, 'during the upgrade')", 10+i))
		nodes[i] = h.run(t, pods[i])
	}
	awaitMirrored("orders")
	awaitMirrored("notes")
	if _, status := awaitLeader(t, operator, nodes); status.Table("shop.orders").Copies != 1 {
		t.Errorf("orders was copied again: %+v", status)
	}
	for _, node := range nodes {
		node.terminate(t)
	}
	assertJavaSeesShop(t, source, warehouse.Warehouse)
}

func (a apiServer) prepareNamespace(secrets map[string]map[string]string) {
	a.t.Helper()
	testbed.Must(a.t, a.create("/api/v1/namespaces", `{"metadata": {"name": %q, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`, namespace))
	testbed.Must(a.t, a.create(core+"/serviceaccounts", `{"metadata": {"name": "default"}}`))
	testbed.Must(a.t, a.create(core+"/persistentvolumeclaims",
		`{"metadata": {"name": "shared"}, "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}}`))
	for name, data := range secrets {
		testbed.Must(a.t, a.create(core+"/secrets", `{"metadata": {"name": %q}, "stringData": %s}`, name, toJSON(a.t, data)))
	}
}

// admitPods submits the Pods that the StatefulSet's controller would.
func (a apiServer) admitPods(query string) (pods []pod) {
	a.t.Helper()
	set := a.get(statefulSet)
	for i := range as[int](a.t, at(set, "spec replicas")) {
		object, name := at(set, "spec template"), fmt.Sprint(at(set, "metadata name"), "-", i)
		metadata, spec := at(object, "metadata").(map[string]any), at(object, "spec").(map[string]any)
		metadata["name"], spec["hostname"], spec["subdomain"] = name, name, at(set, "spec serviceName")
		testbed.Must(a.t, a.create(core+"/pods"+query, "%s", toJSON(a.t, object)))
		pods = append(pods, as[pod](a.t, object))
	}
	return pods
}

// awaitLeader waits until all three nodes name the same leader.
func awaitLeader(t *testing.T, operator client, nodes []runningPod) (leader int, status testbed.LiveStatus) {
	t.Helper()
	await(t, func() error {
		var named []string
		for _, node := range nodes {
			answer, err := operator.call("https://"+node.ports["http"]+"/api/v1/status", nil)
			if err != nil {
				return err
			}
			status = as[testbed.LiveStatus](t, json.RawMessage(answer))
			named = append(named, status.Cluster.Leader)
		}
		leader = slices.IndexFunc(nodes, func(node runningPod) bool { return node.Metadata.Name == named[0] })
		if leader < 0 || !slices.Equal(named, slices.Repeat(named[:1], 3)) {
			return fmt.Errorf("the nodes name the leaders %q", named)
		}
		return nil
	})
	return leader, status
}
