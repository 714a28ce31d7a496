#!/usr/bin/env bash
# Builds evictcheck-node:dbus: on the published node image if that can be pulled, or else from Debian's packages and Go modules.
# K8S_VERSION picks the release. K8S_SRC=DIR takes Kubernetes from a checkout, which K8S_VERSION then only names.
set -euo pipefail
checkout=${K8S_SRC:+$(cd "$K8S_SRC" && pwd)}
cd "$(dirname "$0")/../.."
# shellcheck source=hack/kind/debian.sh
source hack/kind/debian.sh
export CGO_ENABLED=0 GOWORK=off

image=evictcheck-node:dbus
containerd=github.com/containerd/containerd/v2@v2.3.4
packages=systemd,dbus,runc,containernetworking-plugins,iptables,nftables,conntrack,iproute2,ethtool,kmod,procps,curl,jq,ca-certificates
asked=${K8S_VERSION:+v${K8S_VERSION#v}}
release=${asked:-v$(sed -n 's/.*DefaultVersion *= "\(.*\)"/\1/p' internal/infra/assets/assets.go)}
published=${asked:+kindest/node:$asked}
published=${published:-$(sed -n 's/^ARG NODE_IMAGE=//p' kind-config/Dockerfile)}

[[ $release =~ ^v1\.([0-9]+)\.[0-9]+(-[a-z]+\.[0-9]+)?$ ]] || die "K8S_VERSION: $K8S_VERSION is not a Kubernetes release; give all three numbers."
minor=${BASH_REMATCH[1]}
[[ ! $checkout || -d $checkout/cmd/kubelet ]] || die "K8S_SRC: $K8S_SRC is not a Kubernetes checkout: it has no cmd/kubelet."
docker ps &>/dev/null || die "The node image needs a running Docker engine, and none answers."

label() { docker image inspect --format "{{index .Config.Labels \"evictcheck.io/$1\"}}" $image 2>/dev/null; }
recipe=$({ echo "$release $asked $checkout"; grep sigs.k8s.io/kind go.mod; cat hack/kind/{image,debian}.sh hack/kind/node/* kind-config/Dockerfile; } | digest)
if [[ ! $checkout && $(label recipe) == "$recipe" ]]; then
	say "$image is up to date: it was built from $(label route)"
	exit
fi

build_kubernetes() (
	local stamp='-s -w' package
	for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
		stamp+=" -X $package.gitVersion=$release -X $package.gitMajor=1 -X $package.gitMinor=$minor"
	done
	mkdir "$work/kubernetes" && cd "$work/kubernetes" && go mod init build 2>/dev/null
	# Kubernetes' replace directives hold only in a main module.
	upstream=${checkout:+$checkout/go.mod}
	upstream=${upstream:-$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@$release")}
	awk -v release="$release" -v checkout="$checkout" '
		BEGIN { print "module build\nrequire k8s.io/kubernetes", release; if (checkout) print "replace k8s.io/kubernetes => \"" checkout "\"" }
		$1 == "go" || $1 == "godebug" && NF == 2 && $2 != "("
		$3 ~ /^\.\/staging/ { print "replace", $1, "=>", checkout ? "\"" checkout "/" $3 "\"" : $1 " v0" substr(release, 3) }' "$upstream" >go.mod
	go build -mod=mod -buildvcs=false -ldflags="$stamp" -o "$work/node/bin/" \
		k8s.io/kubernetes/cmd/kube{let,adm,ctl,-apiserver,-controller-manager,-scheduler,-proxy}
	go build -mod=mod -buildvcs=false -ldflags='-s -w' -o "$work/node/bin/etcd" go.etcd.io/etcd/server/v3
)

build_runtime() (
	go build -ldflags='-s -w' -o "$work/node/bin/pause" ./hack/kind/pause
	mkdir "$work/containerd" && cd "$work/containerd" && go mod init build 2>/dev/null
	go get $containerd
	go build -mod=mod -buildvcs=false -tags no_btrfs,no_devmapper,no_zfs -ldflags='-s -w' -o "$work/node/bin/" \
		"${containerd%@*}"/cmd/{containerd,containerd-shim-runc-v2,ctr}
)

from_source() {
	exec 9>"$cache/image.lock" && flock 9
	work=$cache/image
	as_root rm -rf --one-file-system "$work"
	mkdir -p "$work/node/bin"
	trap 'as_root rm -rf --one-file-system "$work"' EXIT

	local debian
	debian=evictcheck-debian:$(digest <<<$packages)
	if ! docker image inspect "$debian" &>/dev/null; then
		say "1/4 Debian: about 2 minutes, once"
		debian_root "$work/root" $packages
		as_root tar -C "$work/root" -c . | docker import - "$debian" >/dev/null
	fi
	say "2/4 Kubernetes $release and etcd: up to 15 minutes on two cores, once"
	build_kubernetes 2> >(grep -v -E '^go: (downloading|finding|found)' >&2)
	say "3/4 containerd"
	build_runtime 2> >(grep -v -E '^go: (downloading|finding|found|added|upgraded)' >&2)
	say "4/4 the node, and the images that it starts with"
	cp hack/kind/node/* "$work/node"
	cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' sigs.k8s.io/kind)/images/base/files" "$work/node/files"
	base=evictcheck-node:source
	docker build --quiet --force-rm --network none --build-arg "DEBIAN=$debian" --tag $base "$work/node" >/dev/null
}

if [[ ! $checkout ]] && { docker image inspect "$published" &>/dev/null || { say "pulling $published" && docker pull "$published"; }; }; then
	route="the published image $published" base=$published
else
	route="Debian's packages and Go modules, with Kubernetes ${checkout:-$release}"
	say "building from $route"
	from_source
fi
docker build --quiet --force-rm --build-arg "NODE_IMAGE=$base" --label "evictcheck.io/recipe=$recipe" --label "evictcheck.io/route=$route" \
	--tag $image kind-config >/dev/null
say "built $image from $route"
