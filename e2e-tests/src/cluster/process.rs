//! Child processes that are killed on drop, and polling.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Server {
    child: Child,
    log: PathBuf,
}

impl Server {
    /// Starts `command` in `directory`, and waits until `is_ready`.
    pub fn start(command: &mut Command, directory: &Path, is_ready: impl Fn() -> bool) -> Self {
        let program = PathBuf::from(command.get_program());
        let log = directory.join(program.file_name().unwrap()).with_extension("log");
        let file = File::create(&log).unwrap();
        command.current_dir(directory).stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {}: {error}", program.display()));
        let mut server = Server { child, log };
        wait_until(&format!("{} is ready", program.display()), || {
            assert!(server.child.try_wait().unwrap().is_none(), "{} exited", program.display());
            is_ready()
        });
        server
    }

    pub fn get_process_id(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            log.lines().rev().take(4).for_each(|line| eprintln!("{}: {line:.400}", self.log.display()));
        }
    }
}

#[track_caller]
pub fn wait_until(condition: &str, mut is_satisfied: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !is_satisfied() {
        assert!(start_time.elapsed() < TIMEOUT, "timed out after {TIMEOUT:?} waiting for: {condition}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Returns a port below the kernel's ephemeral range, never the same one twice.
pub fn find_free_port() -> u16 {
    static NEXT: Mutex<u16> = Mutex::new(0);
    let mut next = NEXT.lock().unwrap();
    let first = (*next).max(10_000 + (std::process::id() % 100) as u16 * 200);
    let port = (first..).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
    *next = port + 1;
    port
}

/// Builds a command for `name` in the directory that the environment `variable` names, or else on PATH.
pub fn build_command(variable: &str, name: &str) -> Command {
    Command::new(PathBuf::from(std::env::var_os(variable).unwrap_or_default()).join(name))
}

/// Builds a command for kwctl or policy-server with an isolated `home`, if `KUBEWARDEN_BIN` is set.
pub fn build_kubewarden_command(name: &str, home: &Path) -> Option<Command> {
    std::env::var_os("KUBEWARDEN_BIN").filter(|directory| !directory.is_empty())?;
    let mut command = build_command("KUBEWARDEN_BIN", name);
    command.env_clear().env("HOME", home);
    Some(command)
}
