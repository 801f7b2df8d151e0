WASM_OUT := target/wasm/wasm32-unknown-unknown/wasm
BUILD_MODULE := scripts/wasm-cargo rustc --locked --package lifecycle-guard --features wapc --crate-type cdylib --profile wasm --
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
# Unoptimized and without wasmtime, which keeps the first build short.
XTASK_FLAGS := --locked --profile xtask --package xtask --no-default-features
XTASK := cargo run $(XTASK_FLAGS) --
BENCH := $(TARGET_DIR)/debug/xtask
CLI := $(TARGET_DIR)/release/lifecycle-guard
K8S_ENV = K8S_BIN="$${K8S_BIN:-$$(scripts/conda-bin kube-apiserver kubernetes-server=1.34.3 etcd)}"
ORAS_BIN = $$(scripts/conda-bin oras oras)
KUBECTL_BIN = $$(scripts/conda-bin kubectl kubernetes-client=1.34.3)
HELM_BIN = $$(scripts/conda-bin helm kubernetes-helm=4.2.0)

.PHONY: all demo test test-debug-assertions e2e-tests playground playground-tests bench bench-cli bench-workloads dist push fuzz generate lint clean FORCE

all: annotated-policy.wasm

# More optimization or inlining is no faster.
# The initial heap saves most requests a `memory.grow`.
policy.wasm: FORCE
	@$(BUILD_MODULE) -Clink-arg=--compress-relocations -Clink-arg=--initial-heap=262144 \
		-Copt-level=2 -Cllvm-args=-inline-threshold=150
	@cp $(WASM_OUT)/lifecycle_guard.wasm $@

# With debug assertions and overflow checks. It shares the compiled dependencies with policy.wasm.
debug-policy.wasm: FORCE
	@$(BUILD_MODULE) -Copt-level=1 -Cdebug-assertions -Coverflow-checks
	@cp $(WASM_OUT)/lifecycle_guard.wasm $@

# With --workspace, to share the build of wasmtime with the tests.
$(BENCH): FORCE
	@cargo build --locked --workspace --bin xtask

annotated-policy.wasm: policy.wasm
	@$(XTASK) annotate $< $@

# make demo [REQUEST=review.json] [SETTINGS=settings.yaml]
demo: policy.wasm
	@$(XTASK) demo

# POD_SECURITY_DATA: the directory test/testdata of kubernetes/pod-security-admission, or several joined by `:`.
test: annotated-policy.wasm
	cargo test --locked --workspace $(if $(POD_SECURITY_DATA),-- --include-ignored)

# The module's tests again. Those of memory bounds and packaging are about the release build.
test-debug-assertions: debug-policy.wasm
	POLICY_MODULE=$< cargo test --locked --workspace --test module -- --skip memory:: --skip packaging::

playground: playground/node_modules
	scripts/wasm-cargo rustc --locked --package lifecycle-guard-playground --crate-type cdylib --profile wasm \
		-- -Cstrip=debuginfo
	cargo run $(XTASK_FLAGS) --features bindgen -- bindgen $(WASM_OUT)/lifecycle_guard_playground.wasm
	npm --prefix playground run --silent build
	@echo "Open playground/dist/index.html in a browser."

playground/node_modules: playground/package-lock.json
	npm --prefix playground ci --no-audit --no-fund

# The type check, and the page in Chromium.
playground-tests: playground
	npm --prefix playground run check
	cargo build --locked --workspace --bin lifecycle-guard
	LIFECYCLE_GUARD=$(abspath $(TARGET_DIR))/debug/lifecycle-guard npm --prefix playground test

# make bench [ONLY='part of a name'] [MODULES='other.wasm earlier-build.wasm=inherit'] [PEERS=peers.yaml KUBEWARDEN_BIN=directory]
bench: annotated-policy.wasm $(BENCH)
	scripts/wasm-cargo build --locked --manifest-path xtask/baselines/Cargo.toml --profile wasm
	$(if $(PEERS),$(K8S_ENV)) $(BENCH) bench --baselines $(WASM_OUT) $(MODULES)

# make bench-cli [ONLY='part of a name'] [KYVERNO_BIN=program KYVERNO_POLICY=file] [K8S_BIN=directory]
bench-cli: $(BENCH) $(CLI)
	cargo build --locked --release --manifest-path xtask/baselines/Cargo.toml --package parse --target-dir $(TARGET_DIR)
	$(BENCH) bench-cli $(CLI) $(TARGET_DIR)/release/parse

# make bench-workloads KUBEWARDEN_BIN=directory
bench-workloads: annotated-policy.wasm $(BENCH)
	$(K8S_ENV) $(BENCH) bench-workloads

$(CLI): FORCE
	cargo build --locked --release --package lifecycle-guard-cli

# The CLI's release archive.
dist: $(CLI)
	mkdir -p dist $(TARGET_DIR)/dist
	cp LICENSE $(CLI) $(TARGET_DIR)/dist/
	ln -sf lifecycle-guard $(TARGET_DIR)/dist/kubectl-lifecycle_guard
	tar -czf dist/lifecycle-guard-$$(uname -s)-$$(uname -m).tar.gz -C $(TARGET_DIR)/dist \
		LICENSE lifecycle-guard kubectl-lifecycle_guard

# K8S_BIN: a directory with etcd, kube-apiserver and kube-controller-manager.
# KUBEWARDEN_BIN: a directory with kwctl and policy-server.
# KUBEWARDEN_CRDS: a directory with Kubewarden's CRDs.
e2e-tests: annotated-policy.wasm
	PATH="$$PATH:$(HELM_BIN)" $(XTASK) render-manifests --check
	$(K8S_ENV) \
	PATH="$$PATH:$(ORAS_BIN):$(HELM_BIN):$(KUBECTL_BIN)" \
	cargo test --locked --workspace --no-fail-fast --test cluster -- --include-ignored \
		$(if $(KUBEWARDEN_BIN),,--skip kubewarden::) $(if $(KUBEWARDEN_CRDS),,--skip crds::) $(TESTS)
	@echo "$(if $(KUBEWARDEN_BIN),The policy ran in kwctl and policy-server.,SKIPPED: kwctl and policy-server were not used. Set KUBEWARDEN_BIN.)"
	$(if $(KUBEWARDEN_CRDS),,@echo "SKIPPED: deploy/ and the chart were not validated against Kubewarden's CRDs. Set KUBEWARDEN_CRDS.")

# make push IMAGE=registry.example.com/policies/lifecycle-guard:v0.1.0 [ORAS_FLAGS=--plain-http]
push: annotated-policy.wasm
	PATH="$$PATH:$(ORAS_BIN)" $(XTASK) push -- $(ORAS_FLAGS)

# make fuzz TARGET=requests|settings|field_path|image_reference [FUZZ_SECONDS=600]. It needs cargo-fuzz.
fuzz:
	mkdir -p fuzz/corpus/$(TARGET)
	cargo fuzz run --sanitizer none --debug-assertions $(TARGET) fuzz/corpus/$(TARGET) fuzz/seeds test_data/reviews -- \
		-max_total_time=$(or $(FUZZ_SECONDS),600) -timeout=5

generate:
	$(XTASK) generate
	PATH="$$PATH:$(HELM_BIN)" $(XTASK) render-manifests

lint:
	cargo fmt --all --check
	for workspace in fuzz xtask/baselines; do cargo fmt --all --check --manifest-path $$workspace/Cargo.toml || exit; done
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	cargo clippy --locked --workspace --all-features --test cluster -- -D warnings
	scripts/wasm-cargo clippy --locked --package lifecycle-guard --features wapc -- -D warnings
	for workspace in fuzz xtask/baselines; do \
		cargo clippy --locked --workspace --manifest-path $$workspace/Cargo.toml --target-dir $(TARGET_DIR) -- -D warnings || exit; \
	done

clean:
	rm -rf target dist *.wasm playground/dist playground/pkg
