# What kind expects of a node image. hack/kind/image.sh supplies Debian, bin/ and kind's own files/.
ARG DEBIAN
FROM ${DEBIAN} AS build
COPY files /
COPY . /build
RUN bash /build/install.sh && bash /build/preload.sh && rm -r /build

FROM scratch
COPY --from=build / /
ENV container=docker PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
STOPSIGNAL SIGRTMIN+3
ENTRYPOINT ["/usr/local/bin/entrypoint", "/sbin/init"]
