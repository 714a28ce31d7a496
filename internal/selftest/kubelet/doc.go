// Package kubelet tests evictcheck's simulated kubelet against the real one.
//
// A "machine" is a child process that holds Kubernetes' unmodified kubelet code,
// a fake container runtime, a private D-Bus and a stand-in for logind. It runs
// without privileges, opens no TCP port and writes only to its own folder. The
// tests need Linux and dbus-daemon.
package kubelet
