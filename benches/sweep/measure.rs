//! Measures one case: a row at one size. `peer.py` follows the same method.

use std::path::Path;
use std::time::{Duration, Instant};

use cupric::{self as cp, Result};
use serde_json::{Value, json};

use crate::inputs::Drawing;
use crate::results::Results;
use crate::row::{Call, Row, Size};
use crate::support::Outcome;

const ROUNDS: usize = 4;
const ROUND_TIME: Duration = Duration::from_micros(2500);
/// No further round starts once a case's rounds have taken this long.
const CASE_TIME: Duration = Duration::from_millis(100);
/// A pool that has grown past this is emptied, to leave room for the other processes.
const LARGEST_POOL: usize = 4 << 30;

pub struct Case {
    call: Call,
    n: usize,
    input_bytes: usize,
}

/// The time of one call, as the mean over a round.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timing {
    wall: Duration,
    /// The time that all the process's threads spent running.
    processor: Duration,
}

impl Case {
    /// Draws the inputs and makes the first call, which compiles or loads the kernels. Both the
    /// inputs and that call's results are saved in `folder`, for the peers to check.
    pub fn start(row: &Row, size: Size, folder: Option<&Path>) -> Outcome<Self> {
        let device = cp::Device::current()?;
        if device.memory()?.reserved > LARGEST_POOL {
            device.release_memory()?;
        }
        let n = row.length.at(size, device);
        let mut call = (row.prepare)(n, &mut Drawing::new(folder))?;
        let mut results = Results::kept();
        call(&mut results)?;
        cp::synchronize()?;
        if let Some(folder) = folder {
            results.save(folder)?;
        }
        let input_bytes = (row.inputs)(n).iter().map(|input| input.bytes_moved()).sum();
        Ok(Self { call, n, input_bytes })
    }

    pub fn measure(mut self) -> Outcome<Value> {
        let device = cp::Device::current()?;
        let mut results = Results::kept();
        device.reset_peak_memory();
        let before = cp::stats();
        let first = self.round(1, &mut results)?;
        let (memory, work) = (device.memory()?, cp::stats().since(&before));
        let mut answer = json!({
            "n": self.n,
            "results": results.json(),
            "fewest_bytes": self.input_bytes + results.new_bytes(),
            "launches": work.launches,
            "temporary_bytes": memory.peak.saturating_sub(memory.used),
        });
        drop(results);

        let (mut best, mut spent) = (first, first.wall);
        for _ in 0..ROUNDS {
            if spent >= CASE_TIME {
                break;
            }
            let calls = ROUND_TIME.div_duration_f64(best.wall).ceil() as u32;
            let timing = self.round(calls, &mut Results::dropped())?;
            spent += timing.wall * calls;
            best = best.min(timing);
        }
        answer["time"] = (best.wall.as_secs_f64() * 1e6).into();
        answer["processor_time"] = (best.processor.as_secs_f64() * 1e6).into();
        Ok(answer)
    }

    fn round(&mut self, calls: u32, results: &mut Results) -> Result<Timing> {
        let (processor, start) = (processor_time(), Instant::now());
        (0..calls).try_for_each(|_| (self.call)(results))?;
        cp::synchronize()?;
        let wall = start.elapsed() / calls;
        Ok(Timing { wall, processor: (processor_time() - processor) / calls })
    }
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the call to write.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
