//! Runs a waPC module in the wasmi interpreter, which builds in a fraction of wasmtime's time.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use lifecycle_guard_host::PolicyModule;
use wapc::{ModuleState, WebAssemblyEngineProvider};
use wasmi::{Engine, Extern, Instance, Linker, Memory, Module, Store};

type State = Arc<ModuleState>;
type Caller<'a> = wasmi::Caller<'a, State>;
type GuestResult<T> = Result<T, wasmi::Error>;
type ProviderResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

const WASI_REALTIME_CLOCK: u32 = 0;
const WASI_SUCCESS: u32 = 0;
const WASI_NOT_SUPPORTED: u32 = 58;

pub fn load_module(path: &Path) -> Result<PolicyModule> {
    let engine = Engine::default();
    let parse_module = || anyhow::Ok(Module::new(&engine, std::fs::read(path)?)?);
    let module = parse_module().with_context(|| format!("cannot load {}", path.display()))?;
    let linker = Arc::new(link_host_functions(&engine)?);
    Ok(PolicyModule::from_engine_factory(move || {
        Ok(Box::new(Interpreter { module: module.clone(), linker: linker.clone(), instance: None }))
    }))
}

struct Interpreter {
    module: Module,
    linker: Arc<Linker<State>>,
    instance: Option<(Store<State>, Instance)>,
}

impl WebAssemblyEngineProvider for Interpreter {
    fn init(&mut self, state: State) -> ProviderResult<()> {
        let mut store = Store::new(self.linker.engine(), state);
        let instance = self.linker.instantiate_and_start(&mut store, &self.module)?;
        instance.get_typed_func::<(), ()>(&store, "wapc_init")?.call(&mut store, ())?;
        self.instance = Some((store, instance));
        Ok(())
    }

    fn call(&mut self, operation_length: i32, payload_length: i32) -> ProviderResult<i32> {
        let (store, instance) = self.instance.as_mut().ok_or("the module is not initialized")?;
        Ok(instance.get_typed_func(&*store, "__guest_call")?.call(store, (operation_length, payload_length))?)
    }

    fn replace(&mut self, _: &[u8]) -> ProviderResult<()> {
        Err("module replacement is not supported".into())
    }
}

/// Links the nine waPC imports and the WASI clock.
fn link_host_functions(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    linker.func_wrap("wapc", "__guest_request", |mut caller: Caller, operation: u32, payload: u32| {
        let request = caller.data().get_guest_request().ok_or_else(|| wasmi::Error::new("no pending request"))?;
        write_bytes(&mut caller, operation, request.operation.as_bytes())?;
        write_bytes(&mut caller, payload, &request.msg)
    })?;
    linker.func_wrap("wapc", "__guest_response", |caller: Caller, address: u32, length: u32| {
        read_bytes(&caller, address, length).map(|response| caller.data().set_guest_response(response))
    })?;
    linker.func_wrap("wapc", "__guest_error", |caller: Caller, address: u32, length: u32| {
        read_string(&caller, address, length).map(|message| caller.data().set_guest_error(message))
    })?;
    linker.func_wrap("wapc", "__console_log", |caller: Caller, address: u32, length: u32| {
        read_string(&caller, address, length).map(|message| caller.data().do_console_log(&message))
    })?;
    linker.func_wrap("wapc", "__host_call", call_host)?;
    linker.func_wrap("wapc", "__host_response_len", |caller: Caller| caller.data().host_response_len() as u32)?;
    linker.func_wrap("wapc", "__host_response", |mut caller: Caller, address: u32| {
        let state = caller.data().clone();
        state.with_host_response(|response| write_bytes(&mut caller, address, response)).unwrap_or(Ok(()))
    })?;
    linker.func_wrap("wapc", "__host_error_len", |caller: Caller| {
        caller.data().get_host_error().unwrap_or_default().len() as u32
    })?;
    linker.func_wrap("wapc", "__host_error", |mut caller: Caller, address: u32| {
        let message = caller.data().get_host_error().unwrap_or_default();
        write_bytes(&mut caller, address, message.as_bytes())
    })?;
    linker.func_wrap("wasi_snapshot_preview1", "clock_time_get", get_clock_time)?;
    Ok(linker)
}

#[expect(clippy::too_many_arguments, reason = "the waPC ABI defines the signature")]
fn call_host(
    caller: Caller,
    binding_address: u32,
    binding_length: u32,
    namespace_address: u32,
    namespace_length: u32,
    operation_address: u32,
    operation_length: u32,
    payload_address: u32,
    payload_length: u32,
) -> GuestResult<i32> {
    let result = caller.data().do_host_call(
        &read_string(&caller, binding_address, binding_length)?,
        &read_string(&caller, namespace_address, namespace_length)?,
        &read_string(&caller, operation_address, operation_length)?,
        &read_bytes(&caller, payload_address, payload_length)?,
    );
    result.map_err(convert_error)
}

fn get_clock_time(mut caller: Caller, clock_id: u32, _precision: u64, result_address: u32) -> GuestResult<u32> {
    if clock_id != WASI_REALTIME_CLOCK {
        return Ok(WASI_NOT_SUPPORTED);
    }
    let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().map_err(convert_error)?.as_nanos() as u64;
    write_bytes(&mut caller, result_address, &nanoseconds.to_le_bytes()).map(|()| WASI_SUCCESS)
}

fn get_memory(caller: &Caller) -> GuestResult<Memory> {
    caller.get_export("memory").and_then(Extern::into_memory).ok_or_else(|| wasmi::Error::new("missing export: memory"))
}

fn read_bytes(caller: &Caller, address: u32, length: u32) -> GuestResult<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    get_memory(caller)?.read(caller, address as usize, &mut bytes)?;
    Ok(bytes)
}

fn read_string(caller: &Caller, address: u32, length: u32) -> GuestResult<String> {
    String::from_utf8(read_bytes(caller, address, length)?).map_err(convert_error)
}

fn write_bytes(caller: &mut Caller, address: u32, bytes: &[u8]) -> GuestResult<()> {
    Ok(get_memory(caller)?.write(caller, address as usize, bytes)?)
}

fn convert_error(error: impl ToString) -> wasmi::Error {
    wasmi::Error::new(error.to_string())
}

#[cfg(test)]
mod tests {
    use lifecycle_guard_e2e::assertions::validate_with_cluster;
    use lifecycle_guard_e2e::fixtures::requests::load_recorded_request;
    use lifecycle_guard_host::{FakeCluster, resolve_project_path};
    use serde_json::json;

    use super::*;

    #[test]
    fn matches_wasmtime_responses() {
        let interpreted = load_module(&resolve_project_path("policy.wasm")).unwrap();
        let request = load_recorded_request("pod-create-minimal");
        let image = request["object"]["spec"]["containers"][0]["image"].as_str().unwrap();
        let settings = json!({"images": {"mustResolve": true}});
        for (cluster, is_accepted) in
            [(FakeCluster::from_images([image]), true), (FakeCluster::from_error("503"), false)]
        {
            let response = interpreted.validate(&request, &settings, Arc::new(cluster.clone())).unwrap();
            assert_eq!(response.accepted, is_accepted, "{}", response.message);
            assert_eq!(response, validate_with_cluster(cluster, &request, &settings).0);
        }
    }

    #[test]
    fn imports_only_functions_that_kubewarden_links() {
        let engine = Engine::default();
        let module = Module::new(&engine, std::fs::read(resolve_project_path("policy.wasm")).unwrap()).unwrap();
        // Instantiation fails on any import beyond waPC and the WASI clock.
        let instance =
            link_host_functions(&engine).unwrap().instantiate_and_start(Store::new(&engine, State::default()), &module);
        assert!(instance.is_ok(), "{instance:?}");
    }
}
