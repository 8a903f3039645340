package deploy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/manual"
	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

func TestTheKubernetesPageInstallsSoak(t *testing.T) {
	soakOnly(t)
	page, err := manual.Read(checkout, "docs/kubernetes.md")
	testbed.Must(t, err)
	deploy, err := filepath.Abs(filepath.Join(checkout, "deploy"))
	testbed.Must(t, err)
	api, dir := startAPIServer(t), t.TempDir()
	testbed.Must(t, os.Symlink(deploy, filepath.Join(dir, "deploy")))
	_, err = testbed.Build(dir)
	testbed.Must(t, err)
	path := []string{dir, filepath.Dir(program(t, "helm", "helm")), filepath.Dir(program(t, "kubernetes", "kubectl")), os.Getenv("PATH")}
	// The user's own KUBECONFIG and HELM_KUBE* variables stay out.
	shell := []string{"-i", "HOME=" + dir, "KUBECONFIG=" + writeFile(t, dir, "kubeconfig", api.kubeconfig), "PATH=" + strings.Join(path, ":"),
		"MYSQL_PASSWORD=" + testbed.Password, "bash", "-ec"}

	files, seen := []string{"values.yaml", "cluster.yaml"}, ""
	for _, block := range page.Blocks {
		switch {
		case block.InTest != t.Name():
		case block.Language == "yaml":
			writeFile(t, dir, files[0], block.Text)
			files = files[1:]
		default:
			mustOutput(t, dir, nil, "env", append(shell, strings.ReplaceAll(block.Text, "db.example.com:3306", freeAddress(t)))...)
			set := api.get("/apis/apps/v1/namespaces/default/statefulsets/shop-cdc-sinkd")
			seen += fmt.Sprintln(at(set, "spec replicas"), at(set, "spec template spec containers 0 image"))
			for _, variable := range as[[]any](t, at(set, "spec template spec containers 0 env")) {
				if secret := at(variable, "valueFrom secretKeyRef"); secret != nil &&
					at(api.get(fmt.Sprint("/api/v1/namespaces/default/secrets/", at(secret, "name"))), fmt.Sprint("data ", at(secret, "key"))) == nil {
					t.Errorf("the page makes no Secret for %v", variable)
				}
			}
		}
	}
	if want := "1 REGISTRY/cdc-sinkd:v1.2.3\n3 REGISTRY/cdc-sinkd:v1.2.3\n"; seen != want {
		t.Errorf("the releases have the replicas and images %q, want %q", seen, want)
	}
}
