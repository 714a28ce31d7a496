# From the repository's root: docker build -f sonobuoy/Dockerfile -t evictcheck .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -o /evictcheck ./cmd/evictcheck

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /evictcheck /evictcheck
USER 65532:65532
ENTRYPOINT ["/evictcheck"]
