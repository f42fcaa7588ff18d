# Narrow any check with PKGS and GOTESTFLAGS: make test PKGS=./core/... GOTESTFLAGS='-run Quota'
PKGS ?= ./...
GOTESTFLAGS ?=

# The race detector needs cgo: make test CGO_ENABLED=1 GOTESTFLAGS=-race
export CGO_ENABLED := 0

# Installed on first use with micromamba. To use a copy of your own: make lint GOLANGCI_LINT=$(which golangci-lint)
LINT_VERSION := 2.12.2
LINT_PREFIX := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/paddock-tools/golangci-lint-$(LINT_VERSION)
GOLANGCI_LINT ?= $(LINT_PREFIX)/bin/golangci-lint
LINT_CACHE = $(LINT_PREFIX)-cache$(CURDIR)

# The tools of lint-deploy and test-containers, which are installed on first use too.
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/paddock-tools
HELM := $(TOOLS)/kubernetes-helm-4.2.0/bin
KUBERNETES := $(TOOLS)/kubernetes-server-1.34.3/bin
ETCD := $(TOOLS)/etcd-3.4.16/bin
SHELLCHECK := $(TOOLS)/shellcheck-0.11.0/bin

# Reference material kept outside the repository. conformance/README.md lists what it holds.
PADDOCK_SHARED ?= $(wildcard $(abspath ../shared))
PADDOCK_ZK39_CLASSPATH ?= $(if $(PADDOCK_SHARED),$(shell $(PADDOCK_SHARED)/zookeeper-classpath))

JS_TOOLS := hosts/js/node_modules/.package-lock.json
PYTHON_TOOLS := hosts/python/.venv/installed

.PHONY: build wasm npm dist image test-containers test-monitoring lint-deploy lint-js test-js test compare rolls bench soak chaos fuzz lint cross
.PHONY: wheel test-python lint-python jar test-java lint-java bench-start

# bin/paddock and bin/paddock.wasm.
build: wasm
	go build -o bin/paddock ./hosts/cmd/paddock

wasm:
	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -trimpath -buildvcs=false -ldflags='-s -w' -o bin/paddock.wasm ./wasm/guest

# Every test that needs only Go. Some build the binary, which Go's cache of results cannot see.
test:
	go test -count=1 $(GOTESTFLAGS) $(PKGS)

# A release in dist/: an archive for each platform, the packages and SHA256SUMS. It needs GNU tar and zip.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
VERSION = $(shell sed -n 's/^[[:space:]]*Release = "\(.*\)"/\1/p' core/monitor/report.go)
DIST_FILES = bin/paddock.wasm README.md docs hosts/deploy/paddock.service hosts/deploy/zoo.cfg hosts/deploy/chart hosts/deploy/monitoring
dist: npm wheel jar
	rm -f dist/SHA256SUMS dist/paddock-*.tar.gz dist/paddock-*.zip
	for platform in $(PLATFORMS); do hosts/deploy/archive.sh $(VERSION) $$platform $(DIST_FILES) || exit; done
	cd dist && shasum -a 256 paddock-$(VERSION)-* paddock-zk-$(VERSION).tgz $(WHEEL) $(JAR) >SHA256SUMS

# The container image, for this machine's architecture or for GOARCH. It pulls nothing.
# With podman: make image DOCKER=podman. Its default format has no health check, hence BUILDAH_FORMAT.
DOCKER ?= docker
IMAGE ?= paddock:$(VERSION)
image: wasm
	mkdir -p $(addprefix bin/image/folders/,conf data datalog tmp)
	cp bin/paddock.wasm bin/image/
	GOOS=linux go build -trimpath -ldflags='-s -w' -o bin/image/ ./hosts/cmd/paddock
	chmod -R a+rX bin/image
	BUILDAH_FORMAT=docker $(DOCKER) build --platform linux/$(shell go env GOARCH) -t $(IMAGE) .

# The image, and the Helm chart against a real API server. It needs root, podman and runc.
test-containers: | $(HELM) $(KUBERNETES) $(ETCD)
	$(MAKE) image DOCKER='podman --runtime runc --cgroup-manager cgroupfs' IMAGE=localhost/paddock:test
	PATH="$(HELM):$(KUBERNETES):$(ETCD):$$PATH" go test -tags containers -count=1 $(GOTESTFLAGS) ./conformance/containers -image localhost/paddock:test

# The alert rules and the dashboard. It needs prometheus and promtool, which Debian's package prometheus has.
test-monitoring:
	promtool test rules hosts/deploy/monitoring/alerts_test.yml
	go test -tags monitoring -count=1 $(GOTESTFLAGS) ./conformance/monitoring

lint-deploy: | $(HELM) $(SHELLCHECK)
	$(SHELLCHECK)/shellcheck .ci/run hosts/python/tests/run.sh hosts/java/test/run.sh hosts/deploy/*.sh
	$(HELM)/helm lint --quiet --strict hosts/deploy/chart --set image.repository=paddock
	$(HELM)/helm lint --quiet --strict hosts/deploy/chart --set image.repository=paddock,tls.existingSecret=tls,tls.passwordKey=password

# The npm package, as dist/paddock-zk-VERSION.tgz. It needs Node 20 or later.
npm: wasm $(JS_TOOLS)
	rm -rf hosts/js/types
	cp bin/paddock.wasm hosts/js/
	mkdir -p dist
	cd hosts/js && npm pack --loglevel=warn --pack-destination ../../dist

# The tests of that tarball, in Node and in Chromium, and those of the explorer, in Firefox too.
test-js: build npm
	cd hosts/js && npm test

lint-js: $(JS_TOOLS)
	cd hosts/js && npm run lint

$(JS_TOOLS): hosts/js/package-lock.json
	cd hosts/js && npm ci --no-audit --no-fund

# The Python package. It needs Python 3.11 or later.
WHEEL = paddock_zk-$(VERSION)-py3-none-any.whl
wheel: wasm $(PYTHON_TOOLS)
	cp bin/paddock.wasm hosts/python/src/paddock_zk/
	cd hosts/python && .venv/bin/pip wheel -q --disable-pip-version-check --no-deps --no-build-isolation -w ../../dist .

# The tests of that wheel, with the conformance scripts and kazoo's suite. ARGS goes to pytest.
test-python: wheel
	PADDOCK_SHARED='$(PADDOCK_SHARED)' hosts/python/tests/run.sh dist/$(WHEEL) -n3 --dist=loadfile $(ARGS)

lint-python: $(PYTHON_TOOLS)
	cd hosts/python && .venv/bin/ruff check && .venv/bin/ruff format --check && .venv/bin/mypy

$(PYTHON_TOOLS): hosts/python/requirements-dev.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check --no-compile -r $<
	touch $@

# The Java package. It needs Java 17 or later and Maven. A warning from the compiler fails it.
JAR = paddock-zk-$(VERSION).jar
jar: wasm
	rm -rf hosts/java/target
	cd hosts/java && mvn -B -q package
	mkdir -p dist
	cp hosts/java/target/$(JAR) dist/

# The tests of that jar, with the conformance scripts and Curator's recipes. ARGS goes to Maven.
test-java: jar
	PADDOCK_SHARED='$(PADDOCK_SHARED)' hosts/java/test/run.sh dist/$(JAR) $(ARGS)

lint-java:
	cd hosts/java && mvn -B -q checkstyle:check

# How long those two packages take to start a server, on an idle machine.
bench-start: wheel jar
	hosts/java/test/run.sh dist/$(JAR) -q -Dtest=StartBenchmark
	hosts/python/tests/run.sh dist/$(WHEEL) -s bench_start.py

# Maven's runs are too short to gain from the JVM's optimizing compiler.
jar test-java lint-java bench-start: export MAVEN_OPTS += -XX:TieredStopAtLevel=1 -XX:+UseSerialGC

# The tests against Apache ZooKeeper and its clients. They mostly wait, so more run at once than there are cores.
# ARGS takes the tests' own flags, such as -seed.
compare:
	@PADDOCK_SHARED='$(PADDOCK_SHARED)' PADDOCK_ZK39_CLASSPATH='$(PADDOCK_ZK39_CLASSPATH)' \
		go test -tags compare -count=1 -parallel=4 -timeout=20m $(GOTESTFLAGS) ./conformance/zookeeper $(ARGS)

# The long tests of observing ZooKeeper and of swapping its members, which make compare skips.
rolls:
	@$(MAKE) --no-print-directory compare GOTESTFLAGS="-run 'Observer|Roll' -parallel=1 -timeout=0 $(GOTESTFLAGS)" ARGS='-long $(ARGS)'

# Other projects' programs and tests, from Maven Central. It needs Maven and a JDK 17 or later.
APPS_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/paddock-tools/apps
.PHONY: apps apps-programs apps-zookeeper39 apps-zookeeper38
apps: apps-programs apps-zookeeper39 apps-zookeeper38

apps-programs: $(foreach name,kafka curator zookeeper39 zookeeper-tests,$(APPS_CACHE)/$(name).classpath)
	CI=true PADDOCK_SHARED='$(PADDOCK_SHARED)' PADDOCK_APPS='$(APPS_CACHE)' \
		go test -C conformance/apps -tags apps -count=1 -parallel=4 -timeout=2h -v $(GOTESTFLAGS) $(ARGS)

apps-zookeeper39 apps-zookeeper38: apps-%: $(APPS_CACHE)/%.classpath
	CI=true $(MAKE) -s compare PADDOCK_ZK39_CLASSPATH="$$(cat $<)" GOTESTFLAGS='-v -run TestRandomRequests'

$(APPS_CACHE)/%.classpath: conformance/apps/testdata/pom.xml
	mvn -B -q -f $< -P $* org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath -Dmdep.outputFile=$@
	touch $@

# The simulations of a server and of ensembles, for far longer than in make test. Another SEED gives other runs.
CRASHES ?= 100000
SEEDS ?= 10000
SEED ?= 1
soak:
	go test -count=1 -timeout=0 -v -run '^TestSoak$$' ./conformance/crash -crashes $(CRASHES) -seed $(SEED)
	go test -count=1 -timeout=0 -v -run '^TestSoak$$' ./conformance/ensemble -seeds $(SEEDS) -seed $(SEED)

# Ensembles of real processes under random faults, in rounds of about a minute. The first round has SEED.
DURATION ?= 30m
chaos:
	go test -C conformance/chaos -tags chaos -count=1 -timeout=0 -v $(GOTESTFLAGS) -duration $(DURATION) -seed $(SEED) $(ARGS)

# Each fuzz target in turn. Narrow it: make fuzz PKGS=./core/txnlog FUZZTIME=3m
# Left to itself, Go spends nearly all of that time shrinking inputs.
FUZZTIME ?= 30s
fuzz:
	@set -e; packages=$$(go list -f '{{.Dir}}' $(PKGS)); for package in $$packages; do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$package/*.go); do \
			echo "$$target in $$package"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(GOTESTFLAGS) $$package; \
		done; \
	done

# Paddock beside ZooKeeper, on an idle machine. docs/performance.md lists the other tests that BENCH can name.
BENCH ?= Standalone|ThreeMembers|StartOnMillionNodes
bench:
	@PADDOCK_ZK39_CLASSPATH='$(PADDOCK_ZK39_CLASSPATH)' \
		go test -C conformance/speed -tags bench -count=1 -timeout=2h -run '$(BENCH)' $(ARGS)

# The cache holds absolute paths, so one shared with another clone reports on that clone's files.
lint: $(GOLANGCI_LINT)
	GOLANGCI_LINT_CACHE='$(LINT_CACHE)' $(GOLANGCI_LINT) run $(PKGS)

# Checks that everything compiles for the other supported systems.
cross:
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

$(LINT_PREFIX)/bin/golangci-lint:
	micromamba create -q -y -p $(LINT_PREFIX) -c conda-forge golangci-lint=$(LINT_VERSION)

# The folder is named PACKAGE-VERSION.
$(HELM) $(KUBERNETES) $(ETCD) $(SHELLCHECK):
	micromamba create -q -y -p $(@D) -c conda-forge $(shell echo $(notdir $(@D)) | sed 's/-\([0-9]\)/=\1/')
