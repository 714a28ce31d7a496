#!/usr/bin/env bash
# Puts a node's programs and settings in place.
set -euo pipefail
cd /build

install bin/kube{let,adm,ctl} /usr/bin
install bin/{containerd,containerd-shim-runc-v2,ctr} pod-network.sh /usr/local/bin
install -D -t /opt/cni/bin /usr/lib/cni/{ptp,host-local,loopback,portmap}
chmod +x /usr/local/bin/* /kind/bin/*
mkdir -p /etc/kubernetes/manifests /etc/cni/net.d /kind/manifests
kubeadm version -o short | tr -d '\n' >/kind/version
ctr oci spec | jq 'del(.process.rlimits)' >/etc/containerd/cri-base.json

# A container has no devices, consoles or timers to look after.
rm -f /etc/systemd/system/*.wants/* /lib/systemd/system/{local-fs,multi-user}.target.wants/*
rm /lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service
echo ReadKMsg=no >>/etc/systemd/journald.conf
ln -sf /lib/systemd/systemd /sbin/init
cp pod-network.service /etc/systemd/system
systemctl --quiet enable {containerd,kubelet,undo-mount-hacks,pod-network}.service
systemctl --quiet mask systemd-binfmt.service

# kind applies both files. The image has no storage driver and no CoreDNS, whose pods would try to pull for ever.
printf '%s\n' --- '{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: static-pod-network}}' >/kind/manifests/default-cni.yaml
printf '%s\n' --- '{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: kube-system, name: coredns}, spec: {replicas: 0}}' >/kind/manifests/default-storage.yaml
