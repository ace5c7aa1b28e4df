CARGO_TARGET_DIR ?= target
TARGET := $(abspath $(CARGO_TARGET_DIR))
HOST = $(shell rustc -vV | sed -n 's/^host: //p')
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
PYTHON := $(TARGET)/venv/bin/python

export PLANLOOP_UI_DIR := $(CURDIR)/frontend/dist
export PLANLOOP_BIN_DIR := $(TARGET)/debug
export PLANLOOP_TOOLS_DIR := $(TARGET)/tools
export PLANLOOP_STATIC_RUNNER = $(TARGET)/debug/planloop-runner

.NOTPARALLEL:
.PHONY: run build prepare release test test-rust test-browser test-interop test-upgrade test-gitea test-projects \
	test-agents test-chaos test-kubernetes test-recovery test-schema chromium static-runner chaos fuzz bench bench-browser \
	lint dist types sqlx packages-run packages-test packages-lint

run: packages-run frontend/dist/index.html ## Install what is missing, build, and start; ARGS go to `planloop up`
	cargo build --locked --bin planloop
	@exec scripts/run $(PLANLOOP_BIN_DIR)/planloop $(ARGS)

build: packages-run frontend/dist/index.html
	cargo build --locked --workspace --all-targets

release: packages-run frontend/dist/index.html
	cargo build --locked --release --workspace

prepare: packages-lint chromium build $(PYTHON) ## All that the test and lint targets share

test: test-rust test-browser test-interop test-upgrade

test-rust: packages-test build
	cargo test --locked --workspace --no-fail-fast -- --test-threads 4

test-browser: chromium build
	cd frontend && npm test

test-interop: build $(PYTHON) ## The official MCP client, and GitHub's OpenAPI description
	$(PYTHON) -m pytest tests/interop

test-upgrade: build $(PYTHON) ## What each release stored and offered, against this build
	$(PYTHON) -m pytest tests/upgrade

test-gitea: chromium build $(PYTHON)
	$(PYTHON) -m pytest tests/gitea

test-projects: build $(PYTHON) ## Real Python, npm and Cargo projects; needs their registries
	$(PYTHON) -m pytest tests/projects

test-agents: build $(PYTHON) ## Real Claude Code, Codex and opencode; needs npm and its registry
	$(PYTHON) -m pytest tests/agents

test-chaos: build $(PYTHON) ## A short seeded run of `make chaos`
	$(PYTHON) -m pytest tests/chaos

test-kubernetes: build static-runner $(PYTHON) ## Needs root
	$(PYTHON) -m pytest tests/kubernetes

test-recovery: build $(PYTHON) ## Full disks, and a restore from a backup; needs root
	$(PYTHON) -m pytest tests/recovery

test-schema: build $(PYTHON) ## schemathesis, against the OpenAPI document
	$(PYTHON) -m pytest tests/schema

static-runner: packages-run frontend/dist/index.html
	cargo rustc --locked --bin planloop-runner --features runner -- -C target-feature=+crt-static

chaos: release $(PYTHON) ## ARGS: see --help
	cd tests && PLANLOOP_BIN_DIR=$(TARGET)/release $(PYTHON) -m chaos $(ARGS)

fuzz: ## ARGS: the seconds for each parser, and then any of their names
	scripts/fuzz $(TARGET) $(ARGS)

bench-browser: release chromium
	cd frontend && PLANLOOP_BIN_DIR=$(TARGET)/release npm run bench

bench: release $(PYTHON) ## ARGS: see --help
	@scripts/install-packages test
	cd tests && PLANLOOP_BIN_DIR=$(TARGET)/release $(PYTHON) -m bench $(ARGS)

lint: packages-lint frontend/dist/index.html $(PYTHON)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --features runner -- --deny warnings
	cd frontend && npm run lint && npm run typecheck
	cd tests && $(PYTHON) -m ruff check . && $(PYTHON) -m ruff format --check . && $(PYTHON) -m mypy
	shellcheck .ci/run $$(git grep -lE '^#!.*(/| )(ba)?sh$$' -- scripts tests deploy)

dist: release ## An archive with the binary, in dist/
	rm -rf dist && mkdir -p dist/planloop-$(VERSION)
	cp $(TARGET)/release/planloop LICENSE README.md .env.example dist/planloop-$(VERSION)
	cp -R docs dist/planloop-$(VERSION)
	tar -C dist -czf dist/planloop-$(VERSION)-$(HOST).tar.gz planloop-$(VERSION)
	rm -r dist/planloop-$(VERSION)

types: build ## Renew the OpenAPI document and the web app's types
	$(PLANLOOP_BIN_DIR)/planloop openapi > frontend/openapi.json
	cd frontend && npm run types

sqlx: frontend/dist/index.html ## Renew .sqlx; DATABASE_URL names an empty database
	scripts/prepare-queries

packages-run packages-test packages-lint:
	@scripts/install-packages $(@:packages-%=%)

chromium: packages-test frontend/node_modules/.package-lock.json
	cd frontend && { [ -n "$$CHROMIUM" ] || command -v chromium-headless-shell >/dev/null || command -v chromium >/dev/null || npx playwright install --with-deps chromium; }

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	cd frontend && npm ci --include=dev

frontend/dist/index.html: frontend/node_modules/.package-lock.json $(shell find frontend/src frontend/index.html frontend/vite.config.ts)
	cd frontend && npm run build

$(PYTHON): tests/requirements.txt | packages-test
	python3 -m venv --clear --copies $(TARGET)/venv
	$(PYTHON) -m pip install --quiet --requirement $< || { rm -r $(TARGET)/venv; exit 1; }
	touch $@
