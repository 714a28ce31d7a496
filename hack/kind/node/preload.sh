#!/usr/bin/env bash
# Gives the node's containerd the images that kubeadm asks for, so that nothing is pulled.
set -euo pipefail

containerd &>/build/containerd.log &
trap 'kill $! && wait' EXIT
timeout 60 sh -c 'until ctr version; do sleep 0.2; done' &>/dev/null || { cat /build/containerd.log && exit 1; }

# add_iptables copies into a folder what kube-proxy runs, and the libraries of that.
add_iptables() {
	local files=(/usr/sbin/xtables-nft-multi /usr/lib/*/xtables/*.so)
	{ printf '%s\n' "${files[@]}"; ldd "${files[@]}" | grep -o '/[^ :]* (' | tr -d ' ('; } | sort -u | xargs cp --parents -L -t "$1"
	for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$1/usr/sbin/$name"; done
}

sandbox=$(sed -n 's/^ *sandbox_image = "\(.*\)"/\1/p' /etc/containerd/config.toml)
for image in $(kubeadm config images list --kubernetes-version "$(</kind/version)" | grep -v coredns) "$sandbox"; do
	program=${image##*/} && program=${program%:*}
	cd "$(mktemp -d -p /build)"
	install -D -t root/usr/local/bin "/build/bin/$program"
	install -d -m 1777 root/tmp
	user=0
	case $program in
	kube-proxy) add_iptables root ;;
	pause) user=65535:65535 ;;
	esac
	tar -C root -cf layer.tar .
	jq -n --arg arch "$(dpkg --print-architecture)" --arg user $user --arg program "$program" --arg layer "sha256:$(sha256sum <layer.tar | cut -c -64)" \
		'{os: "linux", architecture: $arch, rootfs: {type: "layers", diff_ids: [$layer]},
		  config: {User: $user, Env: ["PATH=/usr/local/bin:/usr/sbin"], Entrypoint: ["/usr/local/bin/" + $program]}}' >config.json
	jq -n --arg image "$image" '[{Config: "config.json", RepoTags: [$image], Layers: ["layer.tar"]}]' >manifest.json
	tar -c manifest.json config.json layer.tar | ctr --namespace k8s.io images import --all-platforms --no-unpack -
done
