//! Runs cases in a child process, so that one which hangs or crashes loses only its own cells.
//!
//! A request and its answer are each a line of JSON. `peer.py` answers the same requests.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use cupric as cp;
use serde_json::{Value, json};

use crate::measure::Case;
use crate::row::Size;
use crate::rows;
use crate::support::Outcome;

/// The system ends a worker that spends longer than this on one request.
const PATIENCE_SECONDS: u32 = 30;

/// Answers requests until the input ends, or the device can no longer be used.
pub fn serve() -> Outcome<()> {
    for line in io::stdin().lines() {
        set_alarm(PATIENCE_SECONDS);
        let answer = answer(&serde_json::from_str(&line?)?).unwrap_or_else(|error| {
            // The first wait may report a fault of the failed case, which does no lasting harm.
            let is_broken = cp::synchronize().or_else(|_| cp::synchronize()).is_err();
            json!({ "error": error.to_string(), "is_broken": is_broken })
        });
        set_alarm(0);
        println!("{answer}");
    }
    Ok(())
}

fn set_alarm(seconds: u32) {
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(seconds) };
}

fn answer(request: &Value) -> Outcome<Value> {
    let (_, row) = rows::all().find(|(_, row)| request["name"] == row.name).ok_or("no such row")?;
    let size = Size::ALL.into_iter().find(|size| request["size"] == size.name());
    let folder = request["folder"].as_str().map(Path::new);
    let case = Case::start(row, size.ok_or("no such size")?, folder)?;
    if request["once"] == true { Ok(json!({})) } else { case.measure() }
}

/// A child that runs [`serve`]. It starts with the first request, and again after it has ended.
#[derive(Default)]
pub struct Worker(Option<(Child, BufReader<ChildStdout>)>);

impl Worker {
    pub fn ask(&mut self, request: &Value) -> Value {
        let answer = self.exchange(request).unwrap_or_else(|cause| {
            let error = match self.stop() {
                Some(libc::SIGALRM) => format!("no answer in {PATIENCE_SECONDS} seconds"),
                Some(signal) => format!("the worker ended on signal {signal}"),
                None => format!("the worker gave no answer: {cause}"),
            };
            json!({ "error": error })
        });
        if answer["is_broken"] == true {
            self.stop();
        }
        answer
    }

    fn exchange(&mut self, request: &Value) -> Outcome<Value> {
        let (child, answers) = match &mut self.0 {
            Some(running) => running,
            none => {
                let mut command = Command::new(std::env::current_exe()?);
                command.arg("--serve").stdin(Stdio::piped()).stdout(Stdio::piped());
                let mut child = command.spawn()?;
                let answers = BufReader::new(child.stdout.take().expect("it is piped"));
                none.insert((child, answers))
            }
        };
        writeln!(child.stdin.as_ref().expect("it is piped"), "{request}")?;
        let mut line = String::new();
        answers.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// Closes the child's input and waits for it. Gives the signal that ended it, if one did.
    fn stop(&mut self) -> Option<i32> {
        let (mut child, _) = self.0.take()?;
        child.wait().ok()?.signal()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
