package subject

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/evictcheck/evictcheck/internal/infra/process"
	"github.com/evictcheck/evictcheck/internal/text/redact"
)

var errOutOfReach = errors.New("it is still connected to the API server after its processes were killed, so it cannot be restarted; " +
	"if the command hands it to docker run, ssh or a service manager, run the program itself, and stop the one that is left")

// Shell is a Program that sh -c runs. It finds the kubeconfig's cluster in KUBECONFIG and in ~/.kube/config.
func Shell(supervisor *process.Supervisor, command, kubeconfig string) *Subject {
	s := &Subject{crashed: newCrashes(), journal: newJournal(command)}
	var home string
	s.launch = func() (_ life, err error) {
		if s.relay == nil {
			if home, err = makeHome(supervisor.Dir()); err == nil {
				s.relay, err = startRelay(kubeconfig, kubeconfigIn(home))
			}
			if err != nil {
				return nil, fmt.Errorf("making the subject's home folder: %w", err)
			}
		}
		return supervisor.Start(process.Command{
			Name:   fmt.Sprintf("the command %q", redact.New(command).Command(command)),
			Path:   "/bin/sh",
			Args:   []string{"-c", command},
			Output: s.journal,
			Env: []string{
				"HOME=" + home, "KUBECONFIG=" + kubeconfigIn(home),
				// Inside a pod, many controllers would prefer that pod's cluster to KUBECONFIG.
				"KUBERNETES_SERVICE_HOST=", "KUBERNETES_SERVICE_PORT=", "KUBERNETES_MASTER=",
			},
		})
	}
	return s
}

func kubeconfigIn(home string) string {
	return filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)
}

// makeHome returns a folder with a link to all that is in the user's home but .kube, so that tools keep their settings and caches.
func makeHome(parent string) (string, error) {
	home, err := os.MkdirTemp(parent, "home-")
	if err != nil {
		return "", err
	}
	// This comes first, so that no link can take its name, in whatever case it is spelt.
	if err := os.Mkdir(filepath.Dir(kubeconfigIn(home)), 0o700); err != nil {
		return "", err
	}
	users := os.Getenv("HOME")
	if !filepath.IsAbs(users) {
		return home, nil
	}
	entries, _ := os.ReadDir(users) // A home that cannot be read has nothing to offer.
	for _, entry := range entries {
		if err := os.Symlink(filepath.Join(users, entry.Name()), filepath.Join(home, entry.Name())); err != nil && !os.IsExist(err) {
			return "", err
		}
	}
	return home, nil
}
