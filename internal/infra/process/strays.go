package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// strayTimeout bounds the wait for killed processes to go. One that sudo started cannot be killed.
const strayTimeout = time.Second

// killAll kills the child's group, and the descendants that have left it.
func (c *Child) killAll() {
	defer killGroup(c.pid)
	if c.badge == "" {
		return
	}
	// Stopped, it does no more, and its children can still be told by their parent.
	_ = syscall.Kill(-c.pid, syscall.SIGSTOP) // It fails only if the group is gone.
	for deadline := time.Now().Add(strayTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		family := c.family()
		if len(family) == 0 {
			return
		}
		for _, pid := range family {
			_ = syscall.Kill(pid, syscall.SIGKILL) // The next round finds it again if this failed.
		}
	}
}

// family lists the living processes that are in the child's group or inherited its
// badge, and their descendants. It is empty where there is no /proc, as on macOS.
func (c *Child) family() (family []int) {
	entries, _ := os.ReadDir("/proc")
	children := map[string][]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // It may have ended since.
		// The state, the parent and the group follow the program's name, which may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 3 || string(fields[0]) == "Z" {
			continue
		}
		environment, _ := os.ReadFile("/proc/" + entry.Name() + "/environ") // Other users' cannot be read.
		if parent := string(fields[1]); string(fields[2]) == strconv.Itoa(c.pid) || bytes.Contains(environment, []byte(c.badge)) {
			family = append(family, pid)
		} else {
			children[parent] = append(children[parent], pid)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[strconv.Itoa(family[i])]...)
	}
	return family
}
