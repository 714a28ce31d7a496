// Package suite_test runs the example of docs/cluster.md, on a control plane that stands in for a user's cluster.
package suite_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/evictcheck/evictcheck/internal/conformance/launch"
	"github.com/evictcheck/evictcheck/internal/infra/assets"
	"github.com/evictcheck/evictcheck/internal/judge"
	"github.com/evictcheck/evictcheck/internal/report"
	"github.com/evictcheck/evictcheck/internal/target/envtest"
	"github.com/evictcheck/evictcheck/suites"
)

// focus keeps the run short; package suites' own test plays the whole catalog.
const focus = "untolerated-taint"

var config *rest.Config

func TestEviction(t *testing.T) {
	suites.Describe("our distribution", suites.Options{Config: config, ReportDir: "reports"})
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "eviction")
}

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		return
	}
	if err := runOnCluster(m); err != nil {
		log.Fatal(err)
	}
}

func runOnCluster(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "evictcheck-manual-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	plane, err := launch.Envtest(context.Background(), assets.Options{Version: os.Getenv("K8S_VERSION")}, envtest.Options{Stock: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, launch.Close(plane)) }()
	config = plane.Config()
	if err := errors.Join(os.Chdir(dir), flag.Set("ginkgo.focus", focus)); err != nil {
		return err
	}
	// m.Run's status becomes the binary's. A -run or -list that leaves the example out leaves no report.
	if m.Run() != 0 || flag.Lookup("test.run").Value.String()+flag.Lookup("test.list").Value.String() != "" {
		return nil
	}
	saved, err := report.ReadFile("reports")
	if err == nil && (saved.Target != "cluster" || len(saved.Scenarios) != 1 || saved.Scenarios[0].Verdict != judge.Pass) {
		err = fmt.Errorf("want one pass on a cluster; got %+v on %s", saved.Totals(), saved.Target)
	}
	return err
}
