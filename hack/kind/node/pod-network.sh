#!/usr/bin/env bash
# A pod network with no daemon: the node at address x.y.z.N has the pods 10.244.N.0/24, and routes to every other N.
set -euo pipefail

address=$(ip -4 -json address show eth0 | jq -r '.[0].addr_info[0].local')
own=${address##*.}
for ((n = 2; n < 255; n++)); do
	((n == own)) || echo "route replace 10.244.$n.0/24 via ${address%.*}.$n dev eth0 onlink"
done | ip -batch -

jq -n --arg pods "10.244.$own.0/24" '{cniVersion: "0.4.0", name: "pods", plugins: [
	{type: "ptp", ipMasq: true, ipam: {type: "host-local", dataDir: "/run/cni-ipam", ranges: [[{subnet: $pods}]], routes: [{dst: "0.0.0.0/0"}]}},
	{type: "portmap", capabilities: {portMappings: true}}]}' >/etc/cni/net.d/10-pods.conflist
