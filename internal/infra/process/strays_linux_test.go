package process

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

const stray = `sh -c 'exec 3>"$1"; echo up >&3; exec sleep 100' sh "$1" >/dev/null 2>&1`

func TestKillEndsWhatLeftTheGroup(t *testing.T) {
	for name, text := range map[string]string{
		"in a session of its own": `setsid ` + stray + ` & wait`,
		"orphaned":                `(setsid ` + stray + ` &); exec sleep 100`,
		"with a new environment":  `env -i PATH="$PATH" setsid ` + stray + ` & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			s, line := supervisor(t), newLifeline(t)
			sibling, err := s.Start(script("sleep 100"))
			check(t, err)
			child, err := s.Start(script(text, line.path))
			check(t, err)
			line.awaitLife(t)
			child.Kill()
			line.awaitDeath(t)
			if sibling.Kill(); sibling.Wait() != nil {
				t.Errorf("another child was hit: %v", sibling.Wait())
			}
		})
	}
}

func TestSIGKILLEndsWhatLeftTheGroup(t *testing.T) {
	if fifo := os.Getenv("VICTIM_FIFO"); fifo != "" {
		_, err := supervisor(t).Start(script(`setsid `+stray+` & wait`, fifo))
		check(t, err)
		time.Sleep(time.Minute)
	}
	line := newLifeline(t)
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "VICTIM_FIFO="+line.path)
	check(t, victim.Start())
	line.awaitLife(t)
	check(t, victim.Process.Kill())
	_ = victim.Wait()
	line.awaitDeath(t)
}
