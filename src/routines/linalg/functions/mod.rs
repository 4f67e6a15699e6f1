//! Matrices that are built from others: powers, exponentials, chains of products, and blocks.

mod blocks;
mod chains;
mod exponential;
mod power;

pub use blocks::block_diag;
pub use chains::multi_dot;
pub use exponential::expm;
pub use power::matrix_power;
