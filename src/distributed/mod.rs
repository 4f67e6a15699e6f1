//! Arrays that are split over several GPUs or machines. They need the cargo feature `distributed`.
//!
//! A split array is an [`Array`](crate::Array), so the function that was written for one GPU runs on many. Every rank runs
//! the same program, and holds its own part.
//!
//! ```
//! use cupric::{self as cp, Device, distributed::Comm, prelude::*};
//!
//! fn smooth(u: &mut Array<f64>) -> cp::Result<()> {
//!     cp::ix!(u[1..-1] = (u[2..] + u[..-2]) / 2.0)
//! }
//!
//! // Under `mpiexec`, `Comm::world()` gives the communicator instead.
//! let totals = Comm::threads(&[Device::current()?; 3], |comm| {
//!     let mut u = comm.split(cp::linspace::<f64>(0.0, 1.0, 9), 0)?;
//!     smooth(&mut u)?; // exchanges one element with each neighbour
//!     assert_eq!(u.local()?.len(), 3);
//!     u.sum(..).item()
//! })?;
//! assert_eq!(totals, [4.5; 3]);
//! # Ok::<(), cp::Error>(())
//! ```
//!
//! [The manual](crate::manual::distributed) says what each operation sends, and what happens when a rank fails.

mod arrays;
mod collectives;
mod comm;
mod messages;

pub use collectives::Reduction;
pub use comm::Comm;
