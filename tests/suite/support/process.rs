//! Reruns, for tests that need a process of their own for its counters, caches or environment.
//!
//! A rerun is a child process of the test binary that runs only the calling test. The test's
//! function therefore runs twice: in the parent it starts the child, and in the child, where
//! [`role`] is set, it does the work.

use std::cell::RefCell;
use std::env;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const ROLE: &str = "CUPRIC_TEST_ROLE";

/// The text that the parent passed to [`rerun`], or `None` in the parent.
pub fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// A command that runs only the calling test, in a child process with this [`role`]. Call it on the
/// test's own thread, whose name is the test's name.
pub fn rerun(role: &str) -> Command {
    let test = std::thread::current().name().expect("a test names its thread").to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&test, "--exact", "--nocapture", "--include-ignored"]).env(ROLE, role);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Waits for a rerun, checks that it ran exactly one test and passed, and returns its stderr.
#[track_caller]
pub fn finish(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && out.contains(" 1 passed"), "{}\n{out}{err}", output.status);
    err
}

/// Starts a rerun, and does what [`finish`] does.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    finish(command.spawn().unwrap())
}

/// Runs reruns side by side, and prints what they wrote to stderr.
#[track_caller]
pub fn run_together(commands: impl IntoIterator<Item = Command>) {
    let children: Vec<_> = commands.into_iter().map(|mut each| each.spawn().unwrap()).collect();
    for child in children {
        print!("{}", finish(child));
    }
}

/// Runs the body if this process is a rerun, and returns whether it is. If the body deadlocks,
/// SIGALRM ends the process after `CUPRIC_TEST_PATIENCE` seconds.
pub fn is_rerun_of(body: impl FnOnce() -> cupric::Result<()>) -> bool {
    let run = |_| {
        // SAFETY: `alarm` has no preconditions.
        unsafe { libc::alarm(count("CUPRIC_TEST_PATIENCE", 300) as u32) };
        body().unwrap();
    };
    role().map(run).is_some()
}

/// Runs the body in a rerun, on the CPU device without a GPU's schedules.
pub fn on_plain_cpu(body: impl FnOnce() -> cupric::Result<()>) {
    if !is_rerun_of(body) {
        let mut command = rerun("plain");
        command.env("CUPRIC_DEVICE", "cpu");
        run(command.env_remove("CUPRIC_CPU_SHUFFLE").env_remove("CUPRIC_TEST_PROFILE"));
    }
}

/// The number in an environment variable, or a default if the variable is not set.
pub fn count(variable: &str, default: usize) -> usize {
    env::var(variable).map_or(default, |count| count.parse().expect("a count is a number"))
}

/// Runs a closure with a lower limit on one of the process's resources.
pub fn limited<R>(resource: libc::__rlimit_resource_t, most: u64, work: impl FnOnce() -> R) -> R {
    let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a limit.
    assert_eq!(unsafe { libc::getrlimit(resource, &mut before) }, 0);
    // SAFETY: as above.
    let set = |limit| assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
    set(libc::rlimit { rlim_cur: most, ..before });
    let result = work();
    set(before);
    result
}

/// Runs the body of the calling test in a rerun, where no other test disturbs it.
pub fn alone(body: impl FnOnce() -> cupric::Result<()>) {
    match role() {
        Some(_) => body().unwrap(),
        None => drop(run(&mut rerun("alone"))),
    }
}

/// A closure that runs when the thread-local that holds it is destroyed.
struct Farewell(Option<Box<dyn FnOnce() -> cupric::Result<()>>>);

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0.take().map_or(Ok(()), |work| work()).unwrap();
    }
}

thread_local! {
    static FAREWELL: RefCell<Farewell> = const { RefCell::new(Farewell(None)) };
}

/// Runs a closure while this thread's thread-locals are destroyed. They are destroyed in the
/// reverse order of their first use, so if this is called before the thread uses cupric, the
/// closure runs after cupric's thread-locals are gone.
pub fn at_thread_end(work: impl FnOnce() -> cupric::Result<()> + 'static) {
    FAREWELL.with_borrow_mut(|farewell| farewell.0 = Some(Box::new(work)));
}

/// `CUPRIC_TEST_ROUNDS`, the factor by which fuzz tests multiply their number of inputs.
pub fn rounds() -> u64 {
    count("CUPRIC_TEST_ROUNDS", 1) as u64
}

/// Runs a closure on another thread, and fails if it takes over two minutes for each of the
/// [`rounds`].
pub fn without_hanging(body: impl FnOnce() + Send + 'static) {
    let (done, ended) = mpsc::channel();
    std::thread::spawn(move || (body(), done.send(())));
    match ended.recv_timeout(Duration::from_secs(120 * rounds())) {
        Ok(()) => {}
        Err(RecvTimeoutError::Timeout) => panic!("it hangs"),
        Err(RecvTimeoutError::Disconnected) => panic!("it panicked"),
    }
}

/// Makes an executable shell script of some commands.
pub fn install_script(path: &Path, commands: &str) {
    // A shell writes the file. If this process did, a child that another test forks could hold it
    // open for writing, and running it would fail with ETXTBSY.
    let write = r#"printf '#!/bin/sh\n%s\n' "$0" >"$1" && chmod +x "$1""#;
    assert!(Command::new("sh").args(["-c", write, commands]).arg(path).status().unwrap().success());
}
