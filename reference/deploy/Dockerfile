# From the repository's root: docker build -f reference/deploy/Dockerfile -t evictcheck .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /evictcheck ./cmd/evictcheck-controller

# The service account brings the API server's certificate, so the binary needs nothing else.
FROM scratch
COPY --from=build /evictcheck /evictcheck
USER 65532:65532
ENTRYPOINT ["/evictcheck"]
CMD ["controller"]
