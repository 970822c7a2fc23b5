PREFIX  ?= /usr/local
# zsh and sh leave the ~ in PREFIX=~/.local as it is.
override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
ARCH     = $(shell go env GOARCH)

# Builds, tests, linters and the lab's parts all use these settings, so they share compiled packages.
export CGO_ENABLED = 0
export GOFLAGS := $(GOFLAGS) -trimpath -buildvcs=false

LDFLAGS  = -s -w -X slipway.dev/slipway/internal/cli.version=$(VERSION)
GO_BUILD = go build -ldflags '$(LDFLAGS)'
NODES    = bin/slipway-node-linux-amd64 bin/slipway-node-linux-arm64
CONTROLLERS = bin/slipway-controller-linux-amd64 bin/slipway-controller-linux-arm64

# The lab is made of Linux namespaces, and compiles nowhere else.
MODULES = . $(if $(filter Linux,$(shell uname -s)),lab)

# Programs are phony because go build knows best what is out of date.
.PHONY: build install dist lab lab-deps test race lint e2e e2e-full e2e-upstream e2e-lab bench demo demo-down clean \
	bin/slipway bin/slipway-lab $(NODES) $(CONTROLLERS)

build: bin/slipway $(NODES) $(CONTROLLERS)

bin/slipway:
	$(GO_BUILD) -o $@ ./cmd/slipway

$(NODES): bin/slipway-node-linux-%:
	GOOS=linux GOARCH=$* $(GO_BUILD) -o $@ ./cmd/slipway-node

$(CONTROLLERS): bin/slipway-controller-linux-%:
	GOOS=linux GOARCH=$* $(GO_BUILD) -o $@ ./cmd/slipway-controller

bin/slipway-lab:
	cd lab && $(GO_BUILD) -o ../$@ ./cmd/slipway-lab

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/libexec/slipway"
	install -m 755 bin/slipway "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 $(NODES) $(CONTROLLERS) "$(DESTDIR)$(PREFIX)/libexec/slipway"

dist: $(NODES) $(CONTROLLERS)
	VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' scripts/dist $(PLATFORMS)

lab-deps:
	scripts/lab-deps

# The lab's parts come before the product, so that their downloads overlap a compile.
lab: lab-deps
	@$(MAKE) --no-print-directory bin/slipway-lab
	bin/slipway-lab prepare
	@$(MAKE) --no-print-directory bin/slipway bin/slipway-node-linux-$(ARCH)

test:
	for module in $(MODULES); do (cd $$module && go test ./...) || exit; done

# The race detector needs a C compiler.
race:
	for module in $(MODULES); do (cd $$module && CGO_ENABLED=1 go test -race -timeout 30m ./...) || exit; done

lint:
	for module in $(MODULES); do (cd $$module && golangci-lint run && go vet -tags e2e ./...) || exit; done
	GOOS=darwin GOARCH=arm64 go vet ./...

e2e: e2e-lab
	go test -tags e2e -count=1 ./internal/installer/job
	go test -tags e2e -count=1 -timeout 60m -v -short ./e2e

e2e-full: e2e-lab
	@$(MAKE) --no-print-directory dist PLATFORMS=linux/$(ARCH)
	go test -tags e2e -count=1 -p 1 ./internal/installer/job ./internal/installer/build
	go test -tags e2e -count=1 -timeout 240m -v ./e2e

e2e-upstream: lab
	bin/slipway-lab prepare --addons
	SLIPWAY_E2E_UPSTREAM=1 go test -tags e2e -count=1 -timeout 170m -v -run Upstream ./e2e

e2e-lab: lab
	scripts/lab-deps --metal
	bin/slipway-lab prepare --metal --addons --aws
	@$(MAKE) --no-print-directory bin/slipway-controller-linux-$(ARCH)
	cd lab && go test -tags e2e -count=1 -timeout 15m -v ./cmd/slipway-lab

bench: lab
	scripts/lab-deps --bench
	PATH="$(CURDIR)/bin/peers/usr/sbin:$$PATH" go run ./e2e/bench $(BENCH)

demo:
	@scripts/demo

demo-down:
	@scripts/demo down

clean:
	rm -rf bin dist
