package deploy_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

// pod is the part of a Pod that starts its process.
type pod struct {
	Metadata struct{ Name string }
	Spec     struct {
		Hostname, Subdomain           string
		TerminationGracePeriodSeconds int
		Containers                    [1]container
		Volumes                       []volume
	}
}

type container struct {
	Args       []string
	WorkingDir string
	Env        []struct {
		Name      string
		ValueFrom struct {
			FieldRef     struct{ FieldPath string }
			SecretKeyRef struct{ Name, Key string }
		}
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                                []struct{ Name, MountPath string }
	StartupProbe, LivenessProbe, ReadinessProbe probe
}

type probe struct {
	HTTPGet struct{ Scheme, Port, Path string }
}

type volume struct {
	Name                  string
	PersistentVolumeClaim struct{ ClaimName string }
	Secret                struct{ SecretName string }
	Projected             struct {
		Sources []struct {
			Secret struct {
				Name  string
				Items []struct{ Key, Path string }
			}
		}
	}
}

// A host stands in for the kubelet: it runs Pods as local processes. It changes two things in
// their arguments and files: mount paths become folders, and pods' ports become loopback addresses.
type host struct {
	api            apiServer
	binary, claims string
	// prober has no token.
	prober client
	// addresses has the loopback address for each DNS name and port.
	addresses map[string]string
}

type runningPod struct {
	*testbed.Process
	pod
	// ports has the loopback address for each port's name.
	ports map[string]string
}

func (p pod) endpoint(port int) string {
	return fmt.Sprintf("%s.%s.%s.svc:%d", p.Spec.Hostname, p.Spec.Subdomain, namespace, port)
}

// register has to see every Pod before any runs.
func (h host) register(t *testing.T, p pod) {
	for _, port := range p.Spec.Containers[0].Ports {
		h.addresses[p.endpoint(port.ContainerPort)] = freeAddress(t)
	}
}

func (h host) secret(t *testing.T, name string) map[string][]byte {
	return as[map[string][]byte](t, at(h.api.get(core+"/secrets/"+name), "data"))
}

// run returns once the Pod passes its probes.
func (h host) run(t *testing.T, p pod) runningPod {
	t.Helper()
	c, root, running := p.Spec.Containers[0], t.TempDir(), runningPod{pod: p, ports: map[string]string{}}
	var pairs []string
	for endpoint, address := range h.addresses {
		pairs = append(pairs, endpoint, address)
	}
	for _, port := range c.Ports {
		running.ports[port.Name] = h.addresses[p.endpoint(port.ContainerPort)]
		pairs = append(pairs, fmt.Sprintf(`":%d"`, port.ContainerPort), running.ports[port.Name])
	}
	for _, mount := range c.VolumeMounts {
		pairs = append(pairs, mount.MountPath, root+mount.MountPath)
	}
	localize := strings.NewReplacer(pairs...).Replace
	for _, mount := range c.VolumeMounts {
		h.mount(t, p.Spec.Volumes[slices.IndexFunc(p.Spec.Volumes, func(v volume) bool { return v.Name == mount.Name })], root+mount.MountPath, localize)
	}

	cmd := exec.Command(h.binary)
	cmd.Dir = root + c.WorkingDir
	for _, arg := range c.Args {
		cmd.Args = append(cmd.Args, localize(arg))
	}
	for _, variable := range c.Env {
		value := p.Metadata.Name
		if from := variable.ValueFrom; from.FieldRef.FieldPath != "metadata.name" {
			value = string(h.secret(t, from.SecretKeyRef.Name)[from.SecretKeyRef.Key])
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+value)
	}
	running.Process = start(t, cmd)
	await(t, func() error {
		if !running.Running() {
			t.Fatalf("%s has ended", p.Metadata.Name)
		}
		for _, probe := range []probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
			get := probe.HTTPGet
			if _, err := h.prober.call(get.Scheme+"://"+running.ports[get.Port]+get.Path, nil); err != nil {
				return err
			}
		}
		return nil
	})
	return running
}

func (h host) mount(t *testing.T, v volume, dir string, localize func(string) string) {
	if claim := v.PersistentVolumeClaim.ClaimName; claim != "" {
		testbed.Must(t, os.MkdirAll(filepath.Join(h.claims, claim), 0o700))
		testbed.Must(t, os.Symlink(filepath.Join(h.claims, claim), dir))
		return
	}
	testbed.Must(t, os.MkdirAll(dir, 0o700))
	if v.Secret.SecretName != "" {
		for key, content := range h.secret(t, v.Secret.SecretName) {
			writeFile(t, dir, key, string(content))
		}
	}
	for _, source := range v.Projected.Sources {
		for _, item := range source.Secret.Items {
			writeFile(t, dir, item.Path, localize(string(h.secret(t, source.Secret.Name)[item.Key])))
		}
	}
}

// terminate demands a clean exit within the grace period.
func (p runningPod) terminate(t *testing.T) {
	t.Helper()
	state, err := p.Stop(syscall.SIGTERM, time.Duration(p.Spec.TerminationGracePeriodSeconds)*time.Second)
	if testbed.Must(t, err); !state.Success() {
		t.Fatalf("%s ended with %s", p.Metadata.Name, state)
	}
}
