//! Sizes past which input is refused at once.

/// The size past which a spec's file or a table is refused.
pub const MAX_FILE_BYTES: usize = 256 << 20;
pub(crate) const MAX_DEPTH: usize = 64;
/// How many values the aliases of one file may stand for.
pub(crate) const MAX_ALIASED_VALUES: u64 = 20_000_000;
pub(crate) const MAX_MACHINES: u32 = 1_000_000;
pub(crate) const MAX_REPLICAS: u32 = 10_000_000;
/// Amounts are stored for each resource and each pool or role, and labels for each name and each machine.
pub(crate) const MAX_TABLE_CELLS: usize = 100_000_000;
/// References and `extends` that wait for one another.
pub(crate) const MAX_CHAIN: usize = 100;
/// How far one machine, role or variable may expand, beyond the size of the files.
pub(crate) const MAX_VALUES_PER_ENTRY: u64 = 1_000_000;
pub(crate) const MAX_COMPOSED_VALUES: u64 = 250_000_000;
/// Of a text that is put together from references.
pub(crate) const MAX_TEXT_BYTES: usize = 1 << 20;
