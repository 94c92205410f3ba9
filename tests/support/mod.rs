//! A scratch home with a project in it, and the real program running there.

use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Pid;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_holdpoint");
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Returns what `probe` finds, as soon as it finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// One user's machine. Dropping it ends its daemon.
pub struct World {
    pub home: PathBuf,
    /// A git repository in `home`, and the folder that commands run in.
    pub project: PathBuf,
    /// `HOLDPOINT_HOME`.
    pub holdpoint: PathBuf,
    _root: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        Self::named("home")
    }

    /// A world whose home folder has this name.
    pub fn named(name: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap().join(name);
        let world = Self {
            project: home.join("project"),
            holdpoint: home.join("holdpoint"),
            home,
            _root: root,
        };
        world.write(".git/HEAD", "ref: refs/heads/main\n");
        world
    }

    /// A world with this user policy.
    pub fn with_policy(text: &str) -> Self {
        let world = Self::new();
        world.set_policy(text);
        world
    }

    pub fn set_policy(&self, text: &str) {
        self.write(self.holdpoint.join("policy.toml"), text);
    }

    /// Writes a file, and the folders above it. A relative path starts at the project.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Whether a file exists. A relative path starts at the project.
    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).exists()
    }

    /// `program`, in the project, with nothing of the real environment but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.project);
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("USER", "dev");
        command
            .env("HOME", &self.home)
            .env("HOLDPOINT_HOME", &self.holdpoint);
        command
    }

    /// holdpoint with these arguments.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.command(arguments), "")
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.spawn(arguments).finish()
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Finished {
        Running::start(&mut self.command(arguments), input).finish()
    }

    /// The output of a run that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let finished = self.run(arguments);
        assert_eq!(finished.code, 0, "{arguments:?}: {finished:?}");
        finished.stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(arguments)).unwrap()
    }

    pub fn pending(&self) -> Vec<Value> {
        serde_json::from_value(self.json(&["pending", "--json"])).unwrap()
    }

    /// Waits until exactly `count` requests are pending, and returns their ids, oldest first.
    #[track_caller]
    pub fn requests(&self, count: usize) -> Vec<String> {
        let pending = eventually("requests", || {
            Some(self.pending()).filter(|all| all.len() == count)
        });
        pending
            .iter()
            .map(|request| request["id"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Waits until exactly one request is pending, and returns its id.
    #[track_caller]
    pub fn request(&self) -> String {
        self.requests(1).remove(0)
    }

    /// The process id of its daemon, if one is running.
    pub fn daemon(&self) -> Option<Pid> {
        let status: Value = serde_json::from_str(&self.run(&["status", "--json"]).stdout).ok()?;
        Pid::from_raw(status["pid"].as_i64()?.try_into().ok()?)
    }

    /// The whole audit log, oldest first.
    pub fn log(&self) -> Vec<Value> {
        let lines = self.ok(&["log", "--json", "--limit", "0"]);
        lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // Deleting its folder would end the daemon too, but not before the test does.
        let _ = self.command(&["stop"]).output();
    }
}

/// A process whose output is being collected. Dropping it kills the process.
pub struct Running {
    pub child: Child,
    stdout: tempfile::NamedTempFile,
    stderr: tempfile::NamedTempFile,
}

#[derive(Debug)]
pub struct Finished {
    /// -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    pub fn start(command: &mut Command, input: &str) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let [stdout, stderr] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        command
            .stdin(Stdio::from(stdin))
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap());
        Self {
            child: command.spawn().unwrap(),
            stdout,
            stderr,
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        so_far(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        so_far(&self.stderr)
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let status = eventually("a process to end", || self.child.try_wait().unwrap());
        Finished {
            code: status.code().unwrap_or(-1),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn so_far(file: &tempfile::NamedTempFile) -> String {
    let mut bytes = Vec::new();
    file.reopen().unwrap().read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
