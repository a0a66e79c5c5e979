//! The `plan` command.

mod cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let exit = cli::run();
    // SAFETY: `_exit` has no preconditions, and all output has been flushed. An ordinary exit would run HiGHS's static
    // destructors while a solve that was given up may still be running on another thread.
    unsafe { libc::_exit(exit as i32) }
}
