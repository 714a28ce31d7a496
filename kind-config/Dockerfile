# A kind node on which the kubelet can follow a graceful shutdown. It learns of
# one from logind, over a system bus that kind's own image lacks. `make kind-image` builds it.
ARG NODE_IMAGE=kindest/node:v1.37.0
FROM ${NODE_IMAGE}

# The kubelet starts after logind, whose delay must cover shutdownGracePeriod.
RUN { command -v dbus-daemon || { apt-get update && apt-get install --yes --no-install-recommends dbus; }; } \
 && rm -rf /var/lib/apt/lists/* \
 && mkdir -p /etc/systemd/logind.conf.d /etc/systemd/system/kubelet.service.d \
 && printf '[Login]\nInhibitDelayMaxSec=60\n' > /etc/systemd/logind.conf.d/evictcheck.conf \
 && printf '[Unit]\nWants=dbus.socket systemd-logind.service\nAfter=dbus.socket systemd-logind.service\n' \
      > /etc/systemd/system/kubelet.service.d/20-logind.conf
