//! Split arrays against the same work on whole ones, which the other folders compare with NumPy. Tests in `together` run
//! on threads, and again on real processes.

mod failures;
mod mock_gpus;
mod processes;
mod together;
mod traffic;
