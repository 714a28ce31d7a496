package envtest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/evictcheck/evictcheck/internal/infra/process"
)

// binary is a server and what its help says that it can do. Flags come and go
// between releases, and a patched build may claim any version.
type binary struct {
	path string
	help string
}

func checkBinary(name, path string) error {
	if path == "" {
		return fmt.Errorf("no %s binary was given", name)
	}
	if _, err := exec.LookPath(path); err != nil {
		return fmt.Errorf("cannot run %s: %w", name, err)
	}
	return nil
}

// serverCommand trades some of a server's memory for less garbage collection, unless the user has chosen.
func serverCommand(name, path string, flags ...string) process.Command {
	return process.Command{Name: name, Path: path, Args: flags, Env: []string{"GOGC=" + cmp.Or(os.Getenv("GOGC"), "400")}}
}

func inspect(ctx context.Context, supervisor *process.Supervisor, name, path string) (binary, error) {
	if err := checkBinary(name, path); err != nil {
		return binary{}, err
	}
	child, err := supervisor.Start(process.Command{Name: path + " --help", Path: path, Args: []string{"--help"}})
	if err != nil {
		return binary{}, err
	}
	defer context.AfterFunc(ctx, child.Kill)()
	ended := child.Wait()
	if ended == nil {
		return binary{}, context.Cause(ctx)
	}
	b := binary{path: path, help: child.Log().String()}
	if !b.hasFlag("leader-elect") {
		return binary{}, fmt.Errorf("%s does not look like %s: %w", path, name, ended)
	}
	return b, nil
}

func (b binary) hasFlag(name string) bool {
	return regexp.MustCompile(`(?m)^\s*--` + name + `\s`).MatchString(b.help)
}

// quietFlags close every port of the controller manager or the scheduler.
func (b binary) quietFlags() []string {
	flags := []string{"--secure-port=0", "--bind-address=" + loopback}
	if b.hasFlag("port") {
		flags = append(flags, "--port=0")
	}
	return flags
}

// gateOff reports whether a --feature-gates list turns a gate off.
func gateOff(gates, name string) bool {
	off := false
	for gate := range strings.SplitSeq(gates, ",") {
		if key, value, _ := strings.Cut(gate, "="); strings.TrimSpace(key) == name {
			on, _ := strconv.ParseBool(strings.TrimSpace(value)) // The servers refuse any other value.
			off = !on
		}
	}
	return off
}
