//! Many fits, the shared pool, and work that is spread over ranks.

#[cfg(feature = "mpi")]
mod launched;
mod many;
mod pool;
mod sharded;
mod spread;
mod support;
