package kubelet

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/prop"
)

const (
	logindPath    = "/org/freedesktop/login1"
	logindManager = "org.freedesktop.login1.Manager"

	busConfig = `<busconfig>
  <listen>%s</listen>
  <auth>EXTERNAL</auth>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>`

	// inhibitedLine is printed when the kubelet takes its lock.
	inhibitedLine = "logind: shutdown is inhibited"
)

// logind is as much of systemd-logind as a kubelet talks to.
type logind struct {
	conn *dbus.Conn
	lock *os.File
}

// startLogind starts a bus at address, in the caller's process group, and serves logind on it.
func startLogind(dir, address string) (*logind, error) {
	config := filepath.Join(dir, "bus.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, busConfig, address), 0o600); err != nil {
		return nil, err
	}
	daemon := exec.Command("dbus-daemon", "--nofork", "--nosyslog", "--print-address", "--config-file="+config)
	daemon.Stderr = os.Stderr
	out, err := daemon.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := daemon.Start(); err != nil {
		return nil, err
	}
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		return nil, fmt.Errorf("dbus-daemon did not start: %w", err)
	}

	l := &logind{}
	if l.conn, err = dbus.Connect(address); err != nil {
		return nil, err
	}
	if l.lock, err = os.Open(os.DevNull); err != nil {
		return nil, err
	}
	if err := l.conn.Export(l, logindPath, logindManager); err != nil {
		return nil, err
	}
	// Told of a shorter delay than it wants, the kubelet would try to write under /etc/systemd.
	delay := &prop.Prop{Value: uint64(time.Hour.Microseconds())}
	if _, err := prop.Export(l.conn, logindPath, prop.Map{logindManager: {"InhibitDelayMaxUSec": delay}}); err != nil {
		return nil, err
	}
	_, err = l.conn.RequestName("org.freedesktop.login1", dbus.NameFlagDoNotQueue)
	return l, err
}

// Inhibit hands out a lock that holds nothing up: the test decides when the machine goes down.
func (l *logind) Inhibit(_, _, _, _ string) (dbus.UnixFD, *dbus.Error) {
	fmt.Println(inhibitedLine)
	return dbus.UnixFD(l.lock.Fd()), nil
}

func (l *logind) prepareForShutdown(active bool) error {
	return l.conn.Emit(logindPath, logindManager+".PrepareForShutdown", active)
}
