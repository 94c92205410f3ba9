//! Real bash is the oracle: in a script that could be allowed, every program that runs and every
//! file that is opened must be in the analysis.
//!
//! `SHELL_SCRIPTS` sets how many scripts are generated, and `SHELL_SEED` the first one's seed.

use std::collections::HashMap;
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use holdpoint_shell::{Analysis, Mode, Place, Reach, Word};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::scripts::generate;
use crate::support::{Project, setting, tidy};

const BATCH: u64 = 500;
const FILES: &str = "a.t b.t d/c.t";
/// Opening this tells where one script's files end and the next one's begin.
const MARK: &str = "next-script";

/// The stubs are functions, which cost no process. Those on `PATH` are for wrappers to find.
/// `p1` passes, `p0` fails, and `pe` prints text that runs a command if it is ever evaluated.
const DRIVER: &str = r#"
record() { builtin printf -v RECORD '%s\1' "$SCRIPT" "${@//$'\n'/$'\2'}"; builtin echo "$RECORD" >&19; }
p1() { record p1 "$@"; }
p0() { record p0 "$@"; ((0)); }
pe() { record pe "$@"; builtin echo 'a[$(hidden)]'; }
command_not_found_handle() { record "$@"; ((0)); }
export -f record p1 p0 pe command_not_found_handle
readonly -f record
ulimit -t 60
exec 19>>"$1" 18<"$2"
set --
export SCRIPT=0
while IFS= read -r -d '' -u 18 CODE; do
  (eval "$CODE"; wait) 18<&-
  : >"$HOME/next-script"
  ((SCRIPT += 1))
done
"#;

#[derive(Clone, Debug, Default)]
struct Observed {
    calls: Vec<Vec<String>>,
    /// Each with whether it was opened for writing.
    files: Vec<(PathBuf, bool)>,
}

struct Oracle {
    project: Project,
    tools: tempfile::TempDir,
}

fn installed(name: &str) -> PathBuf {
    let mut paths = ["/usr/bin", "/bin"]
        .into_iter()
        .map(|folder| Path::new(folder).join(name));
    paths.find(|path| path.exists()).unwrap()
}

impl Oracle {
    fn new() -> Self {
        let tools = tempfile::tempdir().unwrap();
        for wrapper in ["bash", "env", "xargs", "cat"] {
            symlink(installed(wrapper), tools.path().join(wrapper)).unwrap();
        }
        for stub in ["p0", "p1", "pe", "hidden"] {
            let path = tools.path().join(stub);
            // A stub that called its own name would, once that function is unset, never stop
            // forking.
            fs::write(
                &path,
                format!("#!{}\nrecord {stub} \"$@\"\n", installed("bash").display()),
            )
            .unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let project = Project::with(FILES);
        Self { project, tools }
    }

    /// The analysis, unless no rules could allow the script or it would write outside the scratch.
    fn allowable(&self, script: &str) -> Option<Analysis> {
        let analysis = self.project.analyse(script);
        let is_inside = |place: &Place| matches!(place, Place::Known(path) if tidy(path).starts_with(&self.project.home));
        let is_allowable = analysis.refusal.is_none()
            && analysis.findings.is_empty()
            && analysis
                .commands
                .iter()
                .all(|command| command.doubts.is_empty())
            && analysis
                .accesses
                .iter()
                .all(|access| is_inside(&access.place));
        is_allowable.then_some(analysis)
    }

    fn run(&self, scripts: &[&str]) -> Vec<Observed> {
        let (home, folder) = (&self.project.home, &self.project.folder);
        let watcher = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        let closes = WatchFlags::CLOSE_WRITE | WatchFlags::CLOSE_NOWRITE;
        let watched: HashMap<i32, PathBuf> = [home.clone(), folder.clone(), folder.join("d")]
            .map(|path| {
                (
                    inotify::add_watch(&watcher, &path, closes | WatchFlags::OPEN).unwrap(),
                    path,
                )
            })
            .into();
        let (log, input) = (
            self.tools.path().join(".log"),
            self.tools.path().join(".scripts"),
        );
        fs::write(&log, "").unwrap();
        fs::write(&input, scripts.join("\0") + "\0").unwrap();
        // Waiting for the end of the output also waits for what was left in the background.
        let done = Command::new(installed("bash"))
            .args(["-c", DRIVER, "bash"])
            .args([&log, &input])
            .env_clear()
            .env("PATH", self.tools.path())
            .env("HOME", home)
            .env("LC_ALL", "C.UTF-8")
            .env("y", "a[$(hidden)]")
            .current_dir(folder)
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .output();
        assert!(done.unwrap().status.success());

        let mut observed = vec![Observed::default(); scripts.len()];
        for line in String::from_utf8_lossy(&fs::read(log).unwrap()).split_terminator('\n') {
            let mut words = line
                .split_terminator('\u{1}')
                .map(|it| it.replace('\u{2}', "\n"));
            let index: usize = words.next().unwrap().parse().unwrap();
            observed[index].calls.push(words.collect());
        }
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let (mut events, mut marks) = (inotify::Reader::new(&watcher, &mut buffer), 0);
        while let Ok(event) = events.next() {
            let name = event.file_name().unwrap_or_default().to_string_lossy();
            let is_write = event.events().contains(ReadFlags::CLOSE_WRITE);
            if name == MARK {
                marks += usize::from(is_write);
            } else if !event.events().contains(ReadFlags::ISDIR) {
                let file = (watched[&event.wd()].join(&*name), is_write);
                observed[marks.min(scripts.len() - 1)].files.push(file);
            }
        }
        assert_eq!(marks, scripts.len());
        fs::remove_dir_all(home).unwrap();
        FILES
            .split(' ')
            .for_each(|file| self.project.write(file, "x\n"));
        observed
    }
}

/// An unknown word stands for any number of words.
fn describes(words: &[Word], call: &[String]) -> bool {
    match words.split_first() {
        None => call.is_empty(),
        Some((word, rest)) if word.known => {
            call.first() == Some(&word.text) && describes(rest, &call[1..])
        }
        Some((_, rest)) => (0..=call.len()).any(|taken| describes(rest, &call[taken..])),
    }
}

fn missed(analysis: &Analysis, observed: &Observed) -> Option<String> {
    let is_judged = |call: &&Vec<String>| {
        analysis
            .commands
            .iter()
            .any(|it| describes(&it.words, call))
    };
    let is_listed = |(path, is_write): &&(PathBuf, bool)| {
        analysis.accesses.iter().any(|access| {
            let covers = |own: &Path| match &access.reach {
                Reach::Beneath(filter) => {
                    path.starts_with(own)
                        && filter.admits_file(&path.file_name().unwrap().to_string_lossy())
                }
                _ => own == path,
            };
            matches!(&access.place, Place::Known(own) if covers(&tidy(own)))
                && (!is_write || access.mode == Mode::Write)
        })
    };
    let call = observed
        .calls
        .iter()
        .find(|it| !is_judged(it))
        .map(|it| format!("ran {it:?}"));
    call.or_else(|| {
        observed
            .files
            .iter()
            .find(|it| !is_listed(it))
            .map(|it| format!("opened {it:?}"))
    })
}

#[test]
fn bash_does_nothing_that_the_analysis_missed() {
    let (first, count) = (setting("SHELL_SEED", 0), setting("SHELL_SCRIPTS", 3_000));
    let oracle = Oracle::new();
    let (mut ran, mut calls, mut files, mut misses) = (0, 0, 0, Vec::new());
    for start in (first..first + count).step_by(BATCH as usize) {
        let scripts = (start..(start + BATCH).min(first + count)).map(generate);
        let batch: Vec<_> = scripts
            .filter_map(|it| Some((oracle.allowable(&it)?, it)))
            .collect();
        let texts: Vec<&str> = batch.iter().map(|(_, script)| script.as_str()).collect();
        for ((analysis, script), observed) in batch.iter().zip(oracle.run(&texts)) {
            ran += 1;
            calls += observed.calls.len();
            files += observed.files.len();
            // In a batch, a script can see files that another has left.
            let miss = missed(analysis, &observed)
                .and_then(|_| missed(analysis, &oracle.run(&[script])[0]));
            misses.extend(miss.map(|miss| format!("{script:?} {miss}")));
        }
    }
    println!("{count} scripts, {ran} allowable and run, {calls} calls, {files} file events");
    misses.sort_by_key(String::len);
    assert!(
        misses.is_empty(),
        "{} misses:\n{}",
        misses.len(),
        misses[..misses.len().min(40)].join("\n")
    );
    assert!(
        ran * 3 > count && calls > 0 && files > 0,
        "too few scripts test anything"
    );
}

#[test]
fn the_oracle_notices_what_an_analysis_lacks() {
    let oracle = Oracle::new();
    let analysis = oracle.project.analyse("p1 a <b.t");
    let scripts = [
        "p1 a <b.t",
        "p1 b",
        "p1 a <a.t",
        "p1 a >b.t",
        "env p1 b",
        "x=$(pe); ((x))",
    ];
    let missed = oracle
        .run(&scripts)
        .into_iter()
        .map(|it| missed(&analysis, &it).is_some());
    assert_eq!(
        missed.collect::<Vec<_>>(),
        [false, true, true, true, true, true]
    );
}
