//! How a kernel's fault reaches the host.
//!
//! A *fault* is a failed check in a kernel, such as a bad index. The kernel writes it to a
//! [`Report`] in device memory, of which each host thread has one on each device. The thread's
//! launches that can fault are numbered from one of its waits to the next, and that span is an
//! [`Epoch`]. The next wait reads the report, and returns the first fault as an error.
//!
//! Data may reach another thread before that wait. So each buffer has a [`Taint`], which lists the
//! launches that it was computed from. A download *delivers* their fault, as an error, to any
//! thread that has not been given it before. An epoch that ends without a fault drops out of every
//! taint.

mod epoch;
mod pending;
mod report;
mod sites;
mod taint;

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};

use super::process::thread_exit;
use super::{Device, ForkSafeMutex, capture};
use crate::error::{Error, Result};
use epoch::Epoch;
use report::{LAST_LAUNCH, Log, Report};

pub(super) use pending::{Headers, PendingCheck};
pub(crate) use sites::{register_site, register_sites};
pub(crate) use taint::{SharedTaint, Taint};

/// The launch number that all launches in a graph share, since a graph's arguments are fixed.
const REPLAYED: u32 = 0;

thread_local! {
    /// This has no destructor, for the reason that `thread_exit` gives.
    static REPORTERS: RefCell<ManuallyDrop<Vec<Reporter>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Open epochs of threads that have ended. Each holds a report's memory for as long as it is open.
static ORPHANS: ForkSafeMutex<Vec<Weak<Epoch>>> = ForkSafeMutex::new(Vec::new);

/// A thread's state on one device.
struct Reporter {
    report: Arc<Report>,
    /// The open epoch. There is one only if a launch since the last wait can fault.
    epoch: Option<Arc<Epoch>>,
    last_launch: u32,
    /// Whether each of the open epoch's launches is known to pass its checks.
    is_sure: bool,
}

impl Reporter {
    fn new(device: Device) -> Result<Self> {
        let report = Arc::new(Report::new(device)?);
        // Creating a report has just waited for the current stream, so reading the orphans' reports
        // costs little.
        close_orphans(device);
        Ok(Self { report, epoch: None, last_launch: REPLAYED, is_sure: true })
    }

    fn epoch(&mut self) -> &Arc<Epoch> {
        self.is_sure = false;
        self.epoch.get_or_insert_with(|| Epoch::new(self.report.clone()))
    }

    /// Gives the next launch its number, and adds it to a taint.
    fn next_launch(&mut self, taint: &mut Taint) -> u32 {
        self.last_launch = LAST_LAUNCH.min(self.last_launch + 1);
        let launch = self.last_launch;
        taint.add_launch(self.epoch(), launch);
        launch
    }

    /// Adds this epoch's graph replays to a taint, and returns the `Report` parameter of their
    /// kernels.
    fn replayed_launch(&mut self, taint: &mut Taint) -> Result<u64> {
        self.report.note_use()?;
        taint.add_launch(self.epoch(), REPLAYED);
        Ok(self.report.parameter(REPLAYED))
    }

    /// Waits for the open epoch's launches, closes it, and clears the report for the next epoch.
    fn close(&mut self) -> Result<Option<(Arc<Epoch>, Log)>> {
        let Some(epoch) = self.epoch.clone() else { return Ok(None) };
        self.report.order_after_uses()?;
        let (faults, logged) = self.report.read_faults()?;
        let log = self.report.read_log(logged)?;
        let is_written = logged != 0 || !faults.is_empty();
        epoch.close(faults);
        (self.epoch, self.last_launch, self.is_sure) = (None, REPLAYED, true);
        if is_written {
            self.report.clear()?;
        }
        Ok(Some((epoch, log)))
    }
}

fn with_reporter<R>(device: Device, work: impl FnOnce(&mut Reporter) -> Result<R>) -> Result<R> {
    REPORTERS.with_borrow_mut(|all| {
        let place = match all.iter().position(|reporter| reporter.report.device == device) {
            Some(place) => place,
            None => {
                all.push(capture::suspended(|| Reporter::new(device))?);
                thread_exit::clean_up_later();
                all.len() - 1
            }
        };
        work(&mut all[place])
    })
}

/// The `Report` parameter for a kernel that this thread launches next, which is added to `taint`.
pub(crate) fn report_parameter(device: Device, taint: &mut Taint) -> Result<u64> {
    with_reporter(device, |reporter| {
        if capture::is_active() {
            let parameter = reporter.replayed_launch(&mut Taint::default())?;
            capture::with_active(|recording| recording.keep_report(parameter));
            return Ok(parameter);
        }
        reporter.report.note_use()?;
        let launch = reporter.next_launch(taint);
        Ok(reporter.report.parameter(launch))
    })
}

/// Like [`report_parameter`], for the kernels of a graph that this thread replays next.
pub(super) fn replay_parameter(device: Device, taint: &mut Taint) -> Result<u64> {
    with_reporter(device, |reporter| reporter.replayed_launch(taint))
}

/// Keeps a fault that the CPU device caught by itself, such as a failed `assert`, for the next wait.
pub(super) fn note_trap(device: Device, error: Error, taint: &mut Taint) -> Result<()> {
    with_reporter(device, |reporter| {
        // The trap is numbered after the launch itself, since a thread that faults can leave the
        // others stuck at a barrier.
        let launch = reporter.next_launch(taint);
        reporter.epoch().add_trap(launch, error);
        Ok(())
    })
}

/// Waits for this thread's launches that can fault, prints what they printed, and returns their
/// first fault that no thread has been given. While a step is being recorded, it does nothing.
pub(crate) fn wait_for_faults() -> Result<()> {
    if capture::is_active() {
        return Ok(());
    }
    // Every download and `synchronize` ends here.
    crate::hints::note_wait(|| super::stats().launches);
    while let Some((epoch, log)) = close_next()? {
        log.print();
        epoch.deliver_first_undelivered()?;
    }
    Ok(())
}

/// Whether [`wait_for_faults`] might have anything to report.
pub(crate) fn has_unchecked_launches() -> bool {
    REPORTERS.with_borrow(|all| all.iter().any(|reporter| !reporter.is_sure))
}

/// Notes that this thread's launches since its last wait cannot have faulted. If one has after all, the
/// next wait still reports it.
pub(crate) fn note_launches_as_sure() {
    REPORTERS.with_borrow_mut(|all| all.iter_mut().for_each(|reporter| reporter.is_sure = true));
}

/// Forgets what this thread's launches have reported since its last wait.
pub(super) fn discard() {
    // Closing fails only once the CUDA context is lost, which every other call reports.
    while let Ok(Some(_)) = close_next() {}
}

/// Closes one of this thread's open epochs, of which there is at most one for each device.
fn close_next() -> Result<Option<(Arc<Epoch>, Log)>> {
    REPORTERS.with_borrow_mut(|all| {
        let mut usable = all.iter_mut().filter(|reporter| reporter.report.device.is_usable());
        usable.find(|reporter| reporter.epoch.is_some()).map_or(Ok(None), Reporter::close)
    })
}

/// This thread's open epoch on a device.
fn own_epoch(device: Device) -> Option<Arc<Epoch>> {
    REPORTERS.with_borrow(|all| {
        all.iter().find(|reporter| reporter.report.device == device)?.epoch.clone()
    })
}

/// To be called when this thread ends. Arrays that outlive it keep its open epochs.
pub(super) fn leave_thread() {
    for reporter in REPORTERS.with_borrow_mut(|all| std::mem::take(&mut **all)) {
        if let Some(epoch) = reporter.epoch.filter(|epoch| Arc::strong_count(epoch) > 1) {
            ORPHANS.lock().push(Arc::downgrade(&epoch));
        }
    }
}

/// Closes the epochs of ended threads whose launches have finished, which frees their reports.
/// Otherwise a program that starts a thread for each task would hold a report for each result.
fn close_orphans(device: Device) {
    let mut orphans = std::mem::take(&mut *ORPHANS.lock());
    orphans.retain(|orphan| {
        let Some(epoch) = orphan.upgrade() else { return false };
        let idle = epoch.report().filter(|report| report.device == device && report.is_idle());
        let read = idle.and_then(|report| report.read_faults().ok());
        read.map(|(faults, _)| epoch.close(faults)).is_none()
    });
    ORPHANS.lock().append(&mut orphans);
}
